"""What a CronReservation's status says of its runs."""

from msgspec.structs import replace

from extender.model.cron import SKIPPED, CronReason, CronReservation, CronStatus, MadeRun
from extender.model.listing import first_few
from extender.model.reservation import Phase, Reservation, StatusReason
from extender.model.schedule import HORIZON_YEARS, Run
from extender.model.times import FOREVER, format_time

MOST_SKIPPED = 200
_LISTED = 3
_AT_RISK = "AtRisk"
_ROOMY = (StatusReason.BOOKED, _AT_RISK)
_OVER = (SKIPPED, StatusReason.ENDED, StatusReason.RELEASED, StatusReason.END_IN_PAST)


def made_run(run: Run, booking: Reservation) -> MadeRun:
    status = booking.status
    if not status.reason or (status.generation != booking.generation and status.phase is not Phase.EXPIRED):
        return MadeRun(run, booking.name, Phase.PENDING)
    if status.reason == StatusReason.BOOKED and status.risk:
        return MadeRun(run, booking.name, _AT_RISK, status.risk.message)
    is_plain = status.reason in (StatusReason.BOOKED, *_OVER)
    return MadeRun(run, booking.name, status.reason, "" if is_plain else status.message)


def cron_status(cron: CronReservation, runs: tuple[MadeRun, ...], now: int, to_make: int = 0) -> CronStatus:
    wanted = [each for each in runs if each.state not in _OVER]
    booked = [each for each in wanted if each.state in _ROOMY]
    reason, message = _verdict(cron, runs, wanted, to_make)
    return replace(
        cron.status,
        reason=reason,
        message=message,
        generation=cron.generation,
        runs=runs,
        next_start=next((each.run.local for each in booked if each.run.time > now), ""),
        booked=f"{len(booked)}/{len(wanted) + to_make}",
    )


def _verdict(
    cron: CronReservation, runs: tuple[MadeRun, ...], wanted: list[MadeRun], to_make: int
) -> tuple[CronReason, str]:
    if cron.spec is None:
        return CronReason.INVALID, cron.error
    if cron.error:
        return CronReason.INVALID_EDIT, f"The last valid spec stays in force. {cron.error}"
    if cron.status.failure:
        return CronReason.FAILED, cron.status.failure
    if sum(each.state == SKIPPED for each in runs) >= MOST_SKIPPED:
        return (
            CronReason.FAILED,
            f"No more are made while {MOST_SKIPPED} runs are skipped. Set spec.until, or delete it.",
        )
    if refused := [each for each in wanted if each.state not in (*_ROOMY, Phase.PENDING)]:
        first = refused[0]
        return (
            CronReason.REFUSED,
            f"{len(refused)} of {len(wanted)} refused: {_names(refused)}. {first.name}: {first.message}",
        )
    if to_make or any(each.state == Phase.PENDING for each in wanted):
        return CronReason.PENDING, "Its Reservations are being made and judged."
    if wanted:
        return CronReason.BOOKED, f"Every run has its room: {_names(wanted)}."
    if cron.spec.until < FOREVER:
        return CronReason.FINISHED, f"No run is left before spec.until, {format_time(cron.spec.until)}."
    return CronReason.FINISHED, f"spec.schedule has no run in the next {HORIZON_YEARS} years."


def _names(runs: list[MadeRun]) -> str:
    return first_few([each.name for each in runs], _LISTED)
