"""Making one booking."""

import time

from extender.cli.reserve.desk import BOOKING, Desk
from extender.cli.reserve.flags import Flags, without_nulls
from extender.cli.reserve.outcome import Outcome
from extender.cli.reserve.wording import UNKNOWN, describe_grant, slot_size, tell_slots
from extender.cli.typed import describe_moment
from extender.kube.wire import Manifest
from extender.model.errors import InputError
from extender.model.reservation import Phase
from extender.questions.bookings import Starts, read_booking


async def slot_choices(desk: Desk, flags: Flags) -> list[list[Manifest]]:
    """The ways to cut it into slots, the best first."""
    if flags.nodes:
        return [[{"count": flags.nodes, "wholeNode": True} | flags.reach()]]
    return await desk.slot_choices(flags.gpu_resource, flags.reach(), flags.gpus, flags.slot_size)


def starts_of(desk: Desk, name: str, specs: list[Manifest], most: int) -> Starts:
    return Starts([desk.manifest(BOOKING, name, spec) for spec in specs], most)


async def book(desk: Desk, flags: Flags) -> Outcome:
    terms = without_nulls(flags.terms())
    spec = flags.timing(int(time.time())) | terms
    old = await desk.find(BOOKING, flags.name)
    if old:
        _check_replaceable(old, spec)
    specs = [{"slots": slots, **spec} for slots in await slot_choices(desk, flags)]
    looks_ahead = flags.gpus or flags.dry_run
    foreseen = await desk.answers.ask_if_allowed(starts_of(desk, flags.name, specs, 0)) if looks_ahead else None
    verdict = foreseen.verdict if foreseen else None
    chosen = specs[verdict.choice if verdict else 0]
    tell_slots(flags, chosen["slots"], specs[0]["slots"])
    flags.tell_terms(terms, desk.namespace)
    manifest = desk.manifest(BOOKING, flags.name, chosen)
    written = await (_replace(desk, flags, old, manifest) if old else desk.create(manifest))

    if flags.dry_run:
        if verdict is None:
            return Outcome(manifest, f"Dry run: nothing was created.\n{UNKNOWN}")
        status, booked, pending = verdict.status, "would be booked", "would be Pending"
    else:
        manifest = await desk.verdict(written)
        status = read_booking(manifest).status
        booked = pending = f"is {status.phase}"
    lines = ["Dry run: nothing was created."] * flags.dry_run
    if status.assignments:
        return Outcome(manifest, "\n".join([*lines, describe_grant(f"{flags.name} {booked}", status)]))
    lines.append(f"{flags.name} {pending}. {status.message}")
    starts = (await desk.answers.ask(starts_of(desk, flags.name, specs, 1))).starts if foreseen else []
    if starts and starts[0].choice:
        size = slot_size(specs[starts[0].choice]["slots"], flags.gpu_resource)
        lines.append(f"In slots of {size}, it fits from {describe_moment(starts[0].status.starts_at)}.")
    if not flags.dry_run:
        awaited = "its team's limits come to allow it" if status.reason == "OverLimit" else "room appears"
        lines.append(f"It is booked if {awaited}.")
        lines.append(f"To try another time or size, run the command again. To delete it: {flags.command('--cancel')}")
    return Outcome(manifest, "\n".join(lines), is_refused=True)


def _check_replaceable(old: Manifest, spec: Manifest) -> None:
    """A retry takes the place of a refused booking, unless that is somebody else's."""
    booking = read_booking(old)
    if booking.status.assignments:
        advice = "--cancel it first" if booking.status.phase is Phase.EXPIRED else "change it with --edit"
        raise InputError(f"{booking.name} already exists, and is {booking.status.phase}; {advice}, or use another name")
    if booking.cron or old["spec"].get("owners") != spec["owners"]:
        raise InputError(f"{booking.name} already exists, for other owners; --cancel it first, or use another name")


async def _replace(desk: Desk, flags: Flags, old: Manifest, new: Manifest) -> Manifest:
    flags.tell(f"It takes the place of the {flags.name} that has no room.")
    if old["spec"].get("topology") == new["spec"].get("topology"):
        return await desk.rewrite(old, new["spec"])
    await desk.check(new)
    await desk.delete(old, "resourceVersion")
    return new if flags.dry_run else await desk.create(new)
