"""Amounts and refusals, in plain words."""

from extender.model.reasons import Cause, Reason
from extender.model.resources import GPU, Resources, format_resources, is_accelerator
from extender.model.times import format_duration

OVERDUE = "It is overdue, and may be evicted when its room is needed."


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def sentence(text: str) -> str:
    stop = "" if text.endswith("?") else "."
    return f"{text[:1].upper()}{text[1:].rstrip('.')}{stop}"


def roughly(seconds: int) -> str:
    """To the minute, from ten minutes on."""
    return format_duration(seconds if seconds < 600 else round(seconds / 60) * 60)


def accelerators(requests: Resources) -> int:
    return sum(amount for name, amount in requests if is_accelerator(name))


def amount_in_words(resource: str, amount: int) -> str:
    if resource == GPU:
        return counted(amount, "GPU")
    return f"{format_resources(((resource, amount),))[resource]} {resource}"


def lacking(reason: Reason) -> str:
    """The resource of a refusal for lack of room."""
    return reason.text.removeprefix("Insufficient ")


def nodes_refused(reason: Reason, count: int) -> str:
    """kube-scheduler's `1 Insufficient nvidia.com/gpu` reads as if one GPU were missing, but it counts nodes."""
    nodes = counted(count, "node")
    if reason.cause is Cause.FULL:
        return f"{nodes} had too little {lacking(reason)} free"
    rest = reason.text.removeprefix("node(s) ")
    if count == 1 and rest.startswith("were "):
        rest = "was " + rest.removeprefix("were ")
    return f"{nodes} {rest}"
