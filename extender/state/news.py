"""Which changes call for a planning pass. With thousands of pods waiting, nearly all that happens does not."""

from msgspec.structs import replace

from extender.model.actions import Change
from extender.model.devices import DeviceObject
from extender.model.events import Refused, Upserted
from extender.model.maintenance import Window
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.records import DisruptionBudget
from extender.model.reservation import Reservation
from extender.model.selectors import matches
from extender.state.cluster import State


def is_news(state: State, change: Change) -> bool:
    """False if a pass would do as the last one did. Ask before applying it."""
    match change:
        case Refused(uid, reasons):
            attempts = state.attempts.get(uid)
            return attempts is None or attempts.reasons != reasons or bool(state.gangs.setbacks)
        case Upserted(Pod() as pod):
            new = state.devices.claims.completed(state.daemons.vetted(state.inheritance.completed(pod)))
            old = state.pods.get(pod.uid)
            return old is None or (old != new and _pod_has_news(state, old, new))
        case Upserted(Node() as node):
            return state.nodes.get(node.name) != state.devices.with_devices(node)
        case Upserted(value) if isinstance(value, Reservation | Window | DeviceObject):
            return True
        case Upserted(record):
            return state.all(type(record)).get(record.key) != record
    return True


def _pod_has_news(state: State, old: Pod, new: Pod) -> bool:
    if not old.node:
        return bool(old.gang) or old.uid in state.assumed or replace(old, message=new.message) != new
    return replace(old, labels=new.labels) != new or _are_labels_read(state, old, new)


def _are_labels_read(state: State, old: Pod, new: Pod) -> bool:
    """Whether anything tells two versions of a running pod apart by their labels."""
    budgets = (each for each in state.all(DisruptionBudget).values() if each.namespace == old.namespace)
    return (
        bool(state.with_rules)
        or old.sibling_group != new.sibling_group
        or not state.reservations.select_alike(old, new)
        or any(matches(each.selector or (), old.labels) != matches(each.selector or (), new.labels) for each in budgets)
    )
