"""A line for each change to the store, for whoever replays a failure."""

from extender.model.events import Deleted
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.reservation import Reservation
from extender.model.team import Team
from extender.model.times import FOREVER
from tests.histories.store import START


def print_change(store, change):
    if isinstance(change, Deleted):
        print(store.now - START, change.kind.__name__, change.key, "is deleted")
    else:
        stored = store.objects[type(change.value)][change.value.key]
        print(store.now - START, type(change.value).__name__, change.value.key, _describe(store, stored))


def _describe(store, value):
    match value:
        case Pod():
            flags = [flag for flag in ("starting", "terminating", "finished", "rejected") if getattr(value, flag)]
            wishes = {
                key: getattr(value.annotations, key) for key in ("duration", "interruptible", "booking", "runs_on")
            }
            facts = wishes | {"priority": value.priority, "grace": value.grace, "rules": value.rules.terms}
            facts = {**store.requests(value), **value.labels, **{key: each for key, each in facts.items() if each}}
            return f"of {value.namespace} on {value.node or 'no node'} {flags} {facts}"
        case Reservation(status=status):
            span = [None if time in (None, FOREVER) else time - START for time in (status.start, status.end)]
            places = [(each.node, each.count, *each.pods) for each in status.assignments]
            slots = [(each.count, dict(each.requests) or "whole") for each in value.slots]
            owners = [each.values[0] for each in value.owners]
            return f"{status.phase} {status.reason} {span} {places} {slots} {owners} {status.risk or ''}"
        case Node():
            return f"{dict(value.allocatable)} {dict(value.labels)} ready={value.ready} cordoned={value.cordoned}"
        case Team():
            return value.spec.limits
    return ""
