"""Changing a booking that exists."""

import time
from dataclasses import dataclass
from http import HTTPStatus

from extender.cli.reserve.desk import VERDICT_SECONDS, Desk
from extender.cli.reserve.flags import Flags, describe_length, stated, without_nulls
from extender.cli.reserve.outcome import Outcome
from extender.cli.reserve.wording import UNKNOWN, describe_grant, tell_slots
from extender.cli.typed import describe_moment, read_length
from extender.kube.api.client import ApiError
from extender.kube.wire import Manifest
from extender.model.errors import InputError
from extender.model.reservation import Phase, StatusReason
from extender.model.resources import is_accelerator
from extender.model.times import FOREVER, after, format_time
from extender.questions.bookings import EditVerdict, read_booking

EDIT_REFUSALS = (StatusReason.NOT_CHANGED, StatusReason.NOT_EXTENDED, StatusReason.INVALID_EDIT)


@dataclass(frozen=True, kw_only=True)
class Change:
    """The flags that only an edit takes."""

    extend: str | None
    resize: int
    keep_waiting: bool


async def edit(desk: Desk, flags: Flags, change: Change, old: Manifest) -> Outcome:
    name, now = old["metadata"]["name"], int(time.time())
    if read_booking(old).status.phase is Phase.EXPIRED:
        raise InputError(f"{name} has expired, and cannot be changed; --cancel it, and book again")
    if flags.repeat or flags.ahead:
        raise InputError(f"{name} is one booking; --repeat and --ahead are for a series")
    held = _spec_as_granted(old)
    spec = held | _timing(flags, change, old | {"spec": held}, now)
    spec = without_nulls(spec | await changed_terms(desk, flags, change, held))
    if spec == old["spec"] == held:
        flags.tell("That changes nothing.")
    # If an earlier edit waits, a new status may be its grant, which this spec would undo.
    written = await (desk.respecify if old["spec"] == held else desk.rewrite)(old, spec)
    if flags.dry_run:
        return await _foreseen(desk, old | {"spec": spec})
    while True:
        latest = await desk.judged(written)
        status = read_booking(latest or written).status
        if latest and not status.assignments:
            return Outcome(latest, f"{name} is changed, but {status.phase}. {status.message}", is_refused=True)
        if latest and status.reason not in EDIT_REFUSALS:
            return Outcome(latest, describe_grant(f"{name} is {status.phase}", status))
        why = status.message if latest else f"It had no verdict after {VERDICT_SECONDS} s; is Berth up?"
        if change.keep_waiting:
            advice = f"The change is made if room appears. To give it up: {flags.command('--edit')}"
            return Outcome(latest or written, f"{name} is not changed yet. {why}\n{advice}", is_refused=True)
        try:
            restored = await desk.rewrite(latest or written, held)
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT or not latest:
                raise
            continue  # it may have been granted since
        if latest:
            await desk.judged(restored)  # or Berth's next write would conflict with the next command's
        advice = "Nothing is left waiting. To have the change made if room appears, add --keep-waiting."
        return Outcome(restored, f"{name} is not changed. {why}\n{advice}", is_refused=True)


async def changed_terms(desk: Desk, flags: Flags, change: Change, spec: Manifest) -> Manifest:
    """The fields other than times that an edit gives a booking, or the template of a series."""
    terms = flags.terms()
    if change.resize or flags.gpus or flags.nodes or flags.slot_size or flags.selector or flags.tolerate:
        terms["slots"] = await _resized(desk, flags, change, spec["slots"])
        tell_slots(flags, terms["slots"])
    flags.tell_terms(terms, desk.namespace)
    return terms


def extended(flags: Flags, change: Change, length: int) -> int:
    if not change.extend:
        return length
    if flags.duration:
        raise InputError("give either --extend or --for")
    if length >= FOREVER:
        raise InputError(f"--extend: {flags.name} has no end; give it one with --edit --for")
    return after(length, read_length("--extend", change.extend.removeprefix("+"), flags.output))


def _spec_as_granted(manifest: Manifest) -> Manifest:
    """Without any edit that still waits for room."""
    spec, status = manifest["spec"], read_booking(manifest).status
    if status.reason not in EDIT_REFUSALS or not status.granted:
        return dict(spec)
    granted, asked_start = manifest["status"]["granted"], status.granted.asked_start
    length = FOREVER if status.end >= FOREVER else status.end - (asked_start or status.starts_at)
    slots = spec["slots"] if read_booking(manifest).asked_slots == status.granted.slots else granted["slots"]
    return without_nulls(spec | {"slots": slots, "start": granted.get("askedStart"), "duration": stated(length)})


def _timing(flags: Flags, change: Change, manifest: Manifest, now: int) -> Manifest:
    booking, fields = read_booking(manifest), dict[str, str | None]()
    start = booking.start or booking.status.start or now
    if flags.start:
        if booking.has_begun(now):
            raise InputError(f"{booking.name} has begun, so its start cannot move; --extend it, or book another")
        start = flags.moment("--move", flags.start, now)
        fields["start"] = format_time(start)
        flags.tell(f"Start: {describe_moment(start)}")
    if change.extend and flags.until:
        raise InputError("give either --extend or --until")
    if flags.duration or flags.until or change.extend:
        length = extended(flags, change, flags.length(start, now) or booking.duration)
        if start + length <= now:
            raise InputError(f"the end, {describe_moment(start + length)}, is in the past; to end it now, use --cancel")
        fields["duration"] = stated(length)
        flags.tell(f"For:   {describe_length(length)} in all")
    return fields


async def _resized(desk: Desk, flags: Flags, change: Change, slots: list[Manifest]) -> list[Manifest]:
    """Its slots keep their size unless another is named, since its pods were made to fit them."""
    if sum(map(bool, (change.resize, flags.gpus, flags.nodes))) > 1:
        raise InputError("give only one of --resize, --gpus and --nodes")
    first, reaches = slots[0], [_reach_of(slot) for slot in slots]
    if any(each != reaches[0] for each in reaches) or len({slot.get("wholeNode", False) for slot in slots}) > 1:
        raise InputError(f"the slots of {flags.name} are of several kinds; change them with kubectl edit")
    reach = reaches[0] | {
        field: value for field, value in flags.reach().items() if field == "nodeSelector" or flags.tolerate
    }
    if flags.nodes or (first.get("wholeNode") and not flags.gpus):
        if flags.slot_size:
            raise InputError("--slot-size goes with --gpus; with --nodes, each slot is a whole node")
        count = flags.nodes or change.resize or sum(slot["count"] for slot in slots)
        return [{"count": count, "wholeNode": True} | reach]
    resource = next(filter(is_accelerator, first.get("requests", ())), flags.gpu_resource)
    has = read_booking(desk.manifest("", "", {"slots": slots})).asked_slots
    sizes = [dict(slot.requests).get(resource, 0) for slot in has]
    gpus = flags.gpus or change.resize or sum(size * slot.count for size, slot in zip(sizes, has, strict=True))
    if not sizes[0] and not flags.gpus:
        raise InputError(f"the slots of {flags.name} have no GPUs; change them with kubectl edit")
    if sizes[0] and flags.slot_size in (0, sizes[0]) and gpus % sizes[0] == 0:
        return [first | reach | {"count": gpus // sizes[0]}]
    return (await desk.slot_choices(resource, reach, gpus, flags.slot_size or sizes[0]))[0]


def _reach_of(slot: Manifest) -> Manifest:
    return {field: slot[field] for field in ("nodeSelector", "tolerations") if field in slot}


async def _foreseen(desk: Desk, changed: Manifest) -> Outcome:
    name, text = changed["metadata"]["name"], "Dry run: nothing was changed.\n"
    if not (status := await desk.answers.ask_if_allowed(EditVerdict(changed))):
        return Outcome(changed, text + UNKNOWN)
    if status.assignments and status.reason not in EDIT_REFUSALS:
        return Outcome(changed, text + describe_grant(f"{name} would be booked", status))
    return Outcome(changed, f"{text}The change would be refused. {status.message}", is_refused=True)
