"""The state of the cluster: its contents, and the one way to change them."""

from msgspec.structs import replace

from extender.model.actions import (
    Change,
    DeleteReservation,
    Evict,
    Nominate,
    PostEvent,
    Ungate,
    Unnominate,
    Wake,
    WriteReservation,
    WriteWindowStatus,
)
from extender.model.events import (
    Approved,
    Assumed,
    Awaited,
    BindSent,
    BindsInWaves,
    Cleared,
    DelayedByLimit,
    Deleted,
    EvictionForgotten,
    EvictionRefused,
    Forgotten,
    GangJudged,
    HoldsMadeFirm,
    LimitHeld,
    Metered,
    NodeBackedOff,
    PlanFailed,
    Progressed,
    Refused,
    Released,
    Reported,
    RivalsListed,
    RoomShared,
    TermChanged,
    TurnMissed,
    Upserted,
    UsageAddedUp,
    UsageRestored,
)
from extender.model.pod import Pod
from extender.state.changes.decisions import change_assumed, change_eviction, change_plans, note, tick_off
from extender.state.changes.objects import follow_devices, remove, see
from extender.state.contents import Contents


class State(Contents):
    def apply(self, change: Change) -> None:
        self.version += not self._is_only_words(change)
        self._apply(change)
        if self.devices.outdated_nodes or self.devices.outdated_pods:
            follow_devices(self)

    def _is_only_words(self, change: Change) -> bool:
        match change:
            case Upserted(Pod(node="") as pod) if pod.uid in self.pods:
                return _unspoken(self.pods[pod.uid]) == _unspoken(pod)
            case Refused():
                return not self.gangs.setbacks
        return isinstance(change, Wake | PostEvent | Ungate)

    def _apply(self, change: Change) -> None:
        match change:
            case Upserted(value):
                see(self, value)
            case Deleted(kind, key):
                remove(self, kind, key)
            case Assumed() | Released() | Forgotten() | BindSent() | Nominate() | Unnominate():
                change_assumed(self, change)
            case (
                Refused()
                | NodeBackedOff()
                | Approved()
                | Wake()
                | PostEvent()
                | Progressed()
                | DelayedByLimit()
                | Cleared()
                | Reported()
            ):
                note(self, change)
            case (
                WriteReservation()
                | DeleteReservation()
                | WriteWindowStatus()
                | Awaited()
                | RoomShared()
                | TermChanged()
            ):
                change_plans(self, change)
            case Evict() | EvictionRefused() | EvictionForgotten():
                change_eviction(self, change)
            case LimitHeld() | HoldsMadeFirm() | RivalsListed() | TurnMissed():
                self.contest.note(change)
            case PlanFailed() | GangJudged() | BindsInWaves():
                self.gangs.note(change)
            case Metered() | UsageRestored() | UsageAddedUp():
                self.usage.apply(change)
            case _:
                tick_off(self, change)


def _unspoken(pod: Pod) -> Pod:
    return replace(pod, message="", unschedulable_since=None)
