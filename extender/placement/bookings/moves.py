"""Moving a booking's slots off troubled nodes."""

from msgspec.structs import replace

from extender.model.actions import RequeueAt
from extender.model.reservation import Assignment, Reservation, ReservationStatus, Risk, RiskReason
from extender.model.times import FOREVER, format_duration
from extender.placement.bookings.risk import PATIENCE, NodeRisk, Stay, stay_on
from extender.placement.bookings.search import SlotSearch
from extender.placement.steps import Steps
from extender.state.cluster import State

_LISTED = 3


def moved(
    state: State, booking: Reservation, status: ReservationStatus, risks: dict[str, NodeRisk], now: int
) -> Steps[ReservationStatus]:
    """Move the slots that may leave their troubled nodes. With any that are left, the booking is at risk."""
    since = booking.status.risk.since if booking.status.risk else now

    def staying() -> dict[str, Stay]:
        stays = {node: stay_on(state, booking, node, risk, since, now) for node, risk in risks.items()}
        return {node: stay for node, stay in stays.items() if stay}

    stays = staying()
    yield from (RequeueAt(stay.until) for stay in stays.values() if stay.until < FOREVER)
    sound = [assignment for assignment in status.assignments if assignment.node not in risks]
    kept = (*sound, *(assignment for stay in stays.values() for assignment in stay.assignments))
    if set(kept) != set(status.assignments):
        may_move_whole = sound and not stays and now < status.starts_at
        assignments = yield from _assignments_beside(
            state, booking, status, [kept, ()] if may_move_whole else [kept], now
        )
        if assignments is None:
            return _at_risk(status, RiskReason.CANNOT_MOVE, risks, since)
        if staying() != stays:
            return booking.status  # an owner came during the search, and that brings another pass
        status = replace(status, assignments=assignments)
    if not stays:
        return status
    reason = min(stay.reason for stay in stays.values())
    return _at_risk(status, reason, {node: risks[node] for node in stays if stays[node].reason is reason}, since)


def _assignments_beside(
    state: State, booking: Reservation, status: ReservationStatus, options: list[tuple[Assignment, ...]], now: int
) -> Steps[tuple[Assignment, ...] | None]:
    """All of the booking's assignments, with the first of these sets of assignments that can be kept."""
    for kept in options:
        search = SlotSearch(state, booking, now, kept)
        if (solution := (yield from search.at(status.starts_at, status.end))).nodes:
            return search.assignments(solution)
    return None


def _at_risk(
    status: ReservationStatus, reason: RiskReason, risks: dict[str, NodeRisk], since: int
) -> ReservationStatus:
    listed = "; ".join(f"node {node} {risk.text}" for node, risk in sorted(risks.items())[:_LISTED])
    messages = {
        RiskReason.CANNOT_MOVE: f"No other node has room for its slots, and {listed}.",
        RiskReason.NODE_MAY_RETURN: f"Its slots wait {format_duration(PATIENCE)} for a recovery, since {listed}.",
        RiskReason.OWNER_RUNS: f"Its slots stay with the owners that run in them, but {listed}.",
    }
    return replace(status, risk=Risk(reason, messages[reason], since))
