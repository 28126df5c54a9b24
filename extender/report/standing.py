"""What a waiting workload's team has to do with its wait: until when, who is in its way, and why."""

from collections import defaultdict
from collections.abc import Iterator

from extender.model.reservation import Kind
from extender.model.resources import format_resources
from extender.model.times import FOREVER, after, format_duration, format_time
from extender.placement.holds.limits import hold_limits
from extender.placement.planner import run_pass
from extender.placement.queries.limits import (
    Breach,
    allowances_for,
    binding_limit,
    booked_room,
    holds_ahead_of,
    in_pool,
    open_starts,
    shapes_of,
    too_long,
)
from extender.placement.queries.order import SortKey
from extender.placement.queries.ownership import own_bookings
from extender.placement.queries.standings import Standings
from extender.placement.queries.team_load import reservations_of, rows_of_tenant
from extender.placement.queries.workload import Workload
from extender.placement.queue.metering import meter_usage
from extender.placement.queue.rivals import lacks_only_room
from extender.placement.queue.serve import waiting_workloads
from extender.placement.steps import run_to_end
from extender.report.sight import Visible, may_see
from extender.state.cluster import State
from extender.state.pod_ends import STAYS, PodEnd, Step

_LISTED = 5


def with_limit_holds(state: State, now: int) -> State:
    """Holds on limits are not stored, so a report works them out as the next pass would."""
    if not state.tenants:
        return state
    state = state.fork()
    run_to_end(run_pass(meter_usage(state, now), state.apply))
    run_to_end(run_pass(hold_limits(state, run_to_end(waiting_workloads(state, now)), now), state.apply))
    return state


def team_causes(state: State, workload: Workload, visible: Visible, now: int) -> list[str]:
    if not state.tenants:
        return []
    pod, causes = workload.first, []
    if (given := state.durations.given(pod)) and not own_bookings(state, pod, now):
        causes.append(
            f"It states no duration, so Team {state.tenants.of(pod.namespace).team} gives it {format_duration(given)}."
        )
    if objection := too_long(state, pod):
        if not own_bookings(state, pod, now):
            return [f"It {objection}, so no wait will help."]
        causes.append(f"It {objection}. It can run only in its booking.")
    if breach := binding_limit(state, workload, now):
        return [*causes, *_of_the_limit(state, workload, breach, visible, now)]
    return causes + _of_fair_share(state, workload, now) if lacks_only_room(state, workload, now) else causes


def _of_the_limit(state: State, workload: Workload, breach: Breach, visible: Visible, now: int) -> Iterator[str]:
    if breach.is_beyond:
        yield f"It {breach}, so no wait will help."
        return
    limits, run_time = allowances_for(state, workload, now), workload.run_time(state)
    starts = open_starts(shapes_of(state, workload, now), limits, now, run_time)
    until = f"until {format_time(int(starts[0]))}" if len(starts) else "and what counts against that has no known end"
    yield f"It {breach}, {until}."
    users = sorted(_users(state, workload, breach, visible, now), reverse=True)
    listed = [text.format(format_resources(((breach.resource, amount),))[breach.resource]) for amount, text in users]
    more = f"; and {len(listed) - _LISTED} more" if len(listed) > _LISTED else ""
    yield f"Against that limit count: {'; '.join(listed[:_LISTED])}{more}."


def _users(state: State, workload: Workload, breach: Breach, visible: Visible, now: int) -> Iterator[tuple[int, str]]:
    """Each with its amount, and a text with a place for that."""
    tenant, limit, resource = breach.tenant, breach.limit, breach.resource
    rows, end = rows_of_tenant(state, tenant), after(now, workload.run_time(state))

    def named(kind: str, path: str) -> str:
        return f"{kind} {path}" if may_see(visible, path.partition("/")[0]) else f"a {kind} of another namespace"

    for row in rows[state.nodes.matching(limit.pool)[rows]].tolist():
        profile = state.profiles.at(now)[row]
        for pod in state.node_pods.on(row):
            booking = profile.charged_to.get(pod.uid)
            if booking and booking.is_due(now):
                is_apart = resource not in profile.spare[booking.key]
            else:
                is_apart = not pod.is_interruptible or pod.uid in state.evictions.refused
            if pod.namespace in tenant.namespaces and is_apart and (amount := dict(pod.requests).get(resource)):
                yield amount, f"{named('pod', pod.path)} with {{}}, {_until(profile.pod_ends.get(pod.uid, STAYS))}"
    for each in reservations_of(state, tenant, Kind.BOOKING) + reservations_of(state, tenant, Kind.GANG):
        amount = booked_room(state, each, in_pool(state, each.status.assignments, limit))[resource]
        if amount and each.status.starts_at < end and each.key != workload.gang:
            ends = _until(PodEnd(Step.ENDS, each.status.end))
            yield amount, f"{named(each.kind, each.key)} with {{}}, from {format_time(each.status.starts_at)} {ends}"
    for hold in holds_ahead_of(state, tenant, workload):
        if amount := dict(dict(hold.amounts).get(limit, ())).get(resource):
            yield amount, f"{{}} held for {named('pod', state.pods[hold.first].path)}, which has waited longer"


def _until(end: PodEnd) -> str:
    if end.step is Step.OVERDUE:
        return "overdue"
    return f"until {format_time(end.time)}" if end.time < FOREVER else "with no end"


def _of_fair_share(state: State, workload: Workload, now: int) -> list[str]:
    waiting = [each for each in run_to_end(waiting_workloads(state, now)) if each.priority == workload.priority]
    ranks = Standings(state, {each.first.namespace for each in (*waiting, workload)}, now)

    def key(each: Workload) -> SortKey:
        return ranks.key(each.first.namespace, each.priority, each.members[-1].created)

    own, own_usage, _ = ranks.usage_of(workload.first.namespace)
    ahead: defaultdict[str, list[Workload]] = defaultdict(list)
    for each in sorted(waiting, key=key):
        tenant = ranks.usage_of(each.first.namespace)[0]
        if key(each) < key(workload) and tenant != own and lacks_only_room(state, each, now):
            ahead[tenant.name].append(each)
    if not ahead:
        return []

    def why(first: Workload) -> str:
        usage = ranks.usage_of(first.first.namespace)[1]
        if key(first)[1] != key(workload)[1]:
            return "which has waited past maxWait while below its part"
        return f"which has had {_hours(usage)}" if usage < own_usage else "which has had as much"

    listed = [f"{name} ({len(each)} waiting), {why(each[0])}" for name, each in ahead.items()]
    more = f"; and {len(listed) - _LISTED} more" if len(listed) > _LISTED else ""
    causes = [
        f"Team {own.name} has lately had {_hours(own_usage)} of the whole cluster for each unit of its weight. "
        f"Ahead of it by fair share: {'; '.join(listed[:_LISTED])}{more}."
    ]
    if workload.members[-1].created > ranks.old_before:
        old = workload.members[-1].created + now - ranks.old_before
        causes.append(f"From {format_time(old)} it goes ahead of newer work whenever its team runs less than its part.")
    return causes


def _hours(seconds: float) -> str:
    return format_duration(round(seconds / 60) * 60 if seconds >= 3600 else round(seconds))
