"""Slots and verdicts in words."""

from extender.cli.reserve.flags import Flags
from extender.cli.typed import describe_moment
from extender.kube.wire import Manifest
from extender.model.reservation import ReservationStatus
from extender.model.times import FOREVER

UNKNOWN = "Whether it fits is unknown: that needs the role berth-viewer, or berth-reader across the cluster."


def slot_size(slots: list[Manifest], resource: str) -> int:
    return int(slots[0].get("requests", {}).get(resource, 0))


def tell_slots(flags: Flags, slots: list[Manifest], best: list[Manifest] | None = None) -> None:
    for slot in slots:
        what = ", ".join(f"{amount} {resource}" for resource, amount in slot.get("requests", {}).items())
        flags.tell(f"Slots: {slot['count']} of {what or 'a whole node'}")
    if best and best != slots:
        size, largest = slot_size(slots, flags.gpu_resource), slot_size(best, flags.gpu_resource)
        flags.tell(
            f"Slots of {largest} GPUs do not fit then, so a pod with more than {size} may not fit in this booking. "
            f"To insist, add --slot-size {largest}."
        )


def describe_grant(subject: str, grant: ReservationStatus) -> str:
    end = "it is deleted" if grant.end >= FOREVER else describe_moment(grant.end)
    return f"{subject} on {', '.join(sorted(grant.nodes))}\nfrom  {describe_moment(grant.starts_at)}\nuntil {end}"
