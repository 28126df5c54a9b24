"""`berth reserve`: which object the flags mean, and what is done with it."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime

from extender.cli.cluster import name_cluster, with_client
from extender.cli.reserve.booking import book
from extender.cli.reserve.desk import BOOKING, SERIES, Desk
from extender.cli.reserve.edit import Change, edit
from extender.cli.reserve.flags import Flags
from extender.cli.reserve.outcome import Outcome
from extender.cli.reserve.series import book_series, edit_series
from extender.cli.typed import describe_moment
from extender.kube.api.client import Client
from extender.kube.wire import Manifest
from extender.model.errors import InputError, quoted
from extender.model.reservation import Kind, Phase
from extender.questions.bookings import read_booking


def run_reserve(flags: Flags) -> None:
    flags.check_new()
    _run(flags, lambda desk: (book_series if flags.repeat else book)(desk, flags))


def run_edit(flags: Flags, change: Change, run: str | None) -> None:
    async def work(desk: Desk) -> Outcome:
        old = await _meant(desk, flags, run)
        if old["kind"] == SERIES:
            return await edit_series(desk, flags, change, old)
        return await edit(desk, replace(flags, name=old["metadata"]["name"]), change, old)

    _run(flags, work)


def run_cancel(flags: Flags, run: str | None) -> None:
    async def work(desk: Desk) -> Outcome:
        old = await _meant(desk, flags, run or flags.start)
        await desk.delete(old)
        name, verb = old["metadata"]["name"], "would be" if flags.dry_run else "is"
        if old["kind"] == SERIES:
            return Outcome(old, f"The series {name} {verb} cancelled, with all its runs.")
        booking = read_booking(old)
        text = f"{name} {verb} cancelled."
        if booking.cron:
            text += f" The other runs of {booking.cron} stay."
        if booking.status.phase is Phase.ACTIVE:
            text += " Pods that run in it are not stopped."
        return Outcome(old, text)

    if flags.gpus or flags.nodes or flags.duration or flags.until:
        raise InputError("--cancel takes no size or duration; to give up a part, use --resize, or --edit --for")
    _run(flags, work)


def _run(flags: Flags, work: Callable[[Desk], Awaitable[Outcome]]) -> None:
    async def connected(client: Client) -> Outcome:
        name_cluster(client)
        return await work(Desk(client, flags.namespace, dry_run=flags.dry_run))

    with_client(flags.kubeconfig, flags.context, connected).finish(flags.output)


async def _meant(desk: Desk, flags: Flags, run: str | None) -> Manifest:
    """The booking or series of that name, or one run of the series."""
    booking = None if run or flags.repeat else await desk.find(BOOKING, flags.name)
    if booking and read_booking(booking).kind is not Kind.BOOKING:
        raise InputError(f"{flags.name} is one of Berth's own reservations, and goes with its pods")
    if booking:
        return booking
    if not (series := await desk.find(SERIES, flags.name)):
        what = "series" if run or flags.repeat else "booking or series"
        raise InputError(f"the namespace {desk.namespace} has no {what} named {quoted(flags.name)}")
    return await _one_run(desk, flags, run) if run else series


async def _one_run(desk: Desk, flags: Flags, when: str) -> Manifest:
    """The run of that name or start, or else the only one of that day."""
    now = int(time.time())
    runs = [(read_booking(run), run) for run in await desk.runs_of(flags.name)]
    coming = [(booking.start or 0, run) for booking, run in runs if booking.status.phase is not Phase.EXPIRED]
    if when == "next":
        found = [(start, run) for start, run in coming if start > now][:1]
    elif not (found := [(start, run) for start, run in coming if run["metadata"]["name"] == when]):
        midnight = datetime.fromtimestamp(now, flags.zone).replace(hour=0, minute=0, second=0)
        moment = flags.moment("--run", when, int(midnight.timestamp()))
        asked = datetime.fromtimestamp(moment, flags.zone)
        found = [(start, run) for start, run in coming if start == moment]
        if not found and (asked.hour, asked.minute) == (0, 0):
            found = [each for each in coming if datetime.fromtimestamp(each[0], flags.zone).date() == asked.date()]
    if len(found) == 1:
        flags.tell(f"Run:   {describe_moment(found[0][0])}")
        return found[0][1]
    starts = "".join(f"\n  {describe_moment(start)}" for start, _ in found or coming)
    if found:
        raise InputError(f"--run: {flags.name} has several runs that day; give the time of one:{starts}")
    raise InputError(
        f"--run: {flags.name} has no run at {quoted(when)}. For a later one, raise --ahead first. "
        f"It has:{starts or ' none'}"
    )
