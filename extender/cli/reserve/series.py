"""Bookings that repeat."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace as with_flags
from datetime import datetime
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from extender.cli.reserve.booking import slot_choices
from extender.cli.reserve.desk import SERIES, VERDICT_SECONDS, Desk
from extender.cli.reserve.edit import EDIT_REFUSALS, Change, changed_terms, extended
from extender.cli.reserve.flags import Flags, stated, without_nulls
from extender.cli.reserve.outcome import Outcome
from extender.cli.reserve.recurrence import cron_line, is_cron_line, local_zone
from extender.cli.reserve.wording import UNKNOWN, tell_slots
from extender.cli.typed import describe_moment, read_length, split_zone
from extender.kube.decode.crons import read_cron_spec
from extender.kube.wire import Manifest
from extender.model.cron import MAX_AHEAD, SKIPPED, CronReason, CronSpec
from extender.model.errors import InputError, within
from extender.model.reservation import Reservation, ReservationStatus
from extender.model.times import FOREVER, format_time, parse_duration
from extender.questions.bookings import RunVerdicts, read_booking
from extender.questions.request import as_words

Verdicts = dict[int, ReservationStatus]
"""By the start of each run."""
_Judge = Callable[[RunVerdicts], Awaitable[list[ReservationStatus] | None]]


async def book_series(desk: Desk, flags: Flags) -> Outcome:
    if await desk.find(SERIES, flags.name):
        raise InputError(f"the series {flags.name} already exists; change it with --edit, or use another name")
    spec, first, verdicts = await _planned(
        desk, flags, desk.answers.ask_if_allowed if flags.gpus or flags.dry_run else None
    )
    manifest = desk.manifest(SERIES, flags.name, spec)
    written = await desk.create(manifest)
    if flags.dry_run:
        return _outcome(manifest, "Dry run: nothing was created." + ("" if verdicts else f"\n{UNKNOWN}"), verdicts)
    return await _settled(desk, flags, written, first)


async def preview(desk: Desk, flags: Flags) -> Outcome:
    """For `berth free`: which of the next runs would be granted."""
    spec, _, verdicts = await _planned(desk, flags, desk.answers.ask)
    values = {
        "--repeat": spec["schedule"],
        "--time-zone": spec["timeZone"],
        "--start": format_time(min(verdicts)),
        "--until": spec.get("until"),
        "--ahead": flags.ahead,
    }
    command = flags.command_for(spec["template"], *as_words(values))
    data = {
        "starts": [format_time(start) for start, status in verdicts.items() if status.assignments],
        "refused": [{"start": format_time(at), "reason": it.message} for at, it in verdicts.items() if not it.nodes],
        "command": command,
    }
    outcome = _outcome(data, "The next runs:", verdicts)
    return outcome._replace(text=f"{outcome.text}\nTo book the series:\n  {command}")


async def edit_series(desk: Desk, flags: Flags, change: Change, old: Manifest) -> Outcome:
    """Each run is granted or refused by itself, so the series keeps the edit."""
    spec, now = old["spec"], int(time.time())
    template = spec["template"] | await changed_terms(desk, flags, change, spec["template"])
    length = parse_duration(str(template["duration"]))
    length = read_length("--for", flags.duration, flags.output) if flags.duration else length
    template["duration"] = stated(extended(flags, change, length))
    if flags.start and not flags.repeat:
        raise InputError(
            f"{flags.name} is a series. To move one run, add --run DAY; to move all, say how they repeat, "
            "like --repeat weekly"
        )
    timing, _ = _timing(flags, spec.get("timeZone"), now)
    spec = without_nulls(spec | timing | {"template": without_nulls(template)})
    _tell(flags, spec, read_cron_spec(spec), now)
    written = await desk.respecify(old, spec)
    if flags.dry_run:
        return Outcome(written, "Dry run: nothing was changed. The edit is valid; each run is judged once it is made.")
    return await _settled(desk, flags, written, 0)


def _timing(flags: Flags, zone: str | None, now: int) -> tuple[Manifest, int]:
    """The fields that the flags give, and the time before which it has no run."""
    with within("--start"):
        named = split_zone(flags.start or "")[1]
    zone = str(named or flags.zone or zone or local_zone())
    flags = with_flags(flags, time_zone="UTC" if "/" not in zone else zone)
    first = flags.moment("--start", flags.start, now) if flags.start else None
    fields: Manifest = {"timeZone": zone} | ({"ahead": flags.ahead} if flags.ahead else {})
    if first is not None and flags.repeat and not is_cron_line(flags.repeat):
        first += -first % 60  # a schedule has no seconds
    if flags.repeat:
        with within("--repeat"):
            local = None if first is None else datetime.fromtimestamp(first, ZoneInfo(zone))
            fields["schedule"] = cron_line(flags.repeat, local)
    if flags.until == "never":
        fields["until"] = None
    elif flags.until:
        is_a_day = flags.until.strip().replace("-", "").isdigit()
        fields["until"] = format_time(flags.moment("--until", flags.until + " 23:59:59" * is_a_day, now))
    return fields, max(first or 0, now + 1)


async def _planned(desk: Desk, flags: Flags, judge: _Judge | None) -> tuple[Manifest, int, Verdicts]:
    """Its spec, with the largest slots in which the most runs fit; its first start; and the verdicts."""
    now = int(time.time())
    if not (length := flags.duration and stated(read_length("--for", flags.duration, flags.output))):
        raise InputError("--repeat needs --for, to say how long each run lasts")
    timing, first = _timing(flags, None, now)
    template = without_nulls(flags.terms()) | {"duration": length}
    choices = await slot_choices(desk, flags)
    specs: list[Manifest] = [without_nulls(timing) | {"template": {"slots": slots, **template}} for slots in choices]
    read = read_cron_spec(specs[0])
    if not (starts := _starts(read, first - 1)):
        raise InputError("--until: the series would end before its first run")
    if len(_starts(replace(read, ahead=MAX_AHEAD + 1, until=starts[0] - 1), now)) > MAX_AHEAD:
        raise InputError(f"--start: it is more than {MAX_AHEAD} runs away; book the series nearer the time")
    _tell(flags, specs[0], read, first - 1)
    best: Verdicts = {}
    chosen = specs[0]
    for spec in specs:
        statuses = await judge(RunVerdicts(desk.namespace, flags.name, spec, starts)) if judge else None
        if statuses is None:
            break
        verdicts = dict(zip(starts, statuses, strict=True))
        if not best or _refusals(verdicts) < _refusals(best):
            chosen, best = spec, verdicts
        if not _refusals(best):
            break
    tell_slots(flags, chosen["template"]["slots"], choices[0])
    flags.tell_terms(template, desk.namespace)
    return chosen, starts[0], best


def _starts(spec: CronSpec, after: int) -> list[int]:
    runs = takewhile(lambda run: run.time <= spec.until, spec.schedule.runs_after(after))
    return [run.time for run in islice(runs, spec.ahead)]


def _tell(flags: Flags, spec: Manifest, read: CronSpec, after: int) -> None:
    flags.tell(f"Start: {describe_moment(starts[0]) if (starts := _starts(read, after)) else 'no run is left'}")
    flags.tell(f"For:   {spec['template']['duration']}")
    last = f"until {describe_moment(read.until)}" if read.until < FOREVER else "until it is cancelled"
    flags.tell(f"Repeat: '{spec['schedule']}' in {spec['timeZone']}, {read.ahead} runs ahead, {last}")


async def _settled(desk: Desk, flags: Flags, written: Manifest, first: int) -> Outcome:
    """Wait for the verdict on each run. A schedule has no first day, so runs before `first` are skipped."""
    deadline = time.monotonic() + VERDICT_SECONDS
    while time.monotonic() < deadline:
        latest = await desk.verdict(written)
        ready = latest["status"]["conditions"][0]
        if ready["reason"] in (CronReason.INVALID, CronReason.INVALID_EDIT, CronReason.FAILED):
            return Outcome(latest, f"{flags.name}: {ready['message']}", is_refused=True)
        listed = {run["name"] for run in latest["status"].get("runs", ())}
        runs = [(run, read_booking(run)) for run in await desk.runs_of(flags.name)]
        runs = [(run, booking) for run, booking in runs if booking.name in listed]
        if early := [run for run, booking in runs if (booking.start or 0) < first]:
            for run in early:
                await desk.delete(run)
            deadline = time.monotonic() + VERDICT_SECONDS
        elif ready["reason"] != CronReason.PENDING and _are_all_judged(latest, [booking for _, booking in runs]):
            verdicts = {booking.start or 0: booking.status for _, booking in runs}
            outcome = _outcome(latest, f"The next runs of {flags.name}:", verdicts)
            advice = (
                f"\nThe series stays, and those runs get room if it appears. To give up: {flags.command('--cancel')}"
            )
            return outcome._replace(text=outcome.text + advice * outcome.is_refused)
        await asyncio.sleep(0.1)
    raise InputError(f"the series is stored, but its runs had no verdict after {VERDICT_SECONDS} s; is Berth up?")


def _are_all_judged(series: Manifest, runs: list[Reservation]) -> bool:
    """The series' status may still list a run that has just been skipped."""
    made = {run["name"] for run in series["status"].get("runs", ()) if run["state"] != SKIPPED}
    return made <= {run.name for run in runs} and all(run.status.generation == run.generation for run in runs)


def _is_refused(status: ReservationStatus) -> bool:
    return not status.assignments or status.reason in EDIT_REFUSALS


def _refusals(verdicts: Verdicts) -> int:
    return sum(map(_is_refused, verdicts.values()))


def _outcome(data: Manifest, heading: str, verdicts: Verdicts) -> Outcome:
    lines = [heading]
    for start, status in verdicts.items():
        said = f"refused. {status.message}" if _is_refused(status) else f"fits on {', '.join(sorted(status.nodes))}"
        lines.append(f"  {describe_moment(start)}  {said}")
    return Outcome(data, "\n".join(lines), is_refused=bool(_refusals(verdicts)))
