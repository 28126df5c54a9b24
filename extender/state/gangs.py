"""The members of each gang, finished ones too."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from extender.model.events import BindsInWaves, GangJudged, PlanFailed
from extender.model.pod import Pod
from extender.model.reservation import Reservation, StatusReason

_FIRST_BACKOFF = 10
_LONGEST_BACKOFF = 600


class Setback(NamedTuple):
    """After a failed plan, a gang takes no room until then."""

    member: Pod
    until: int
    length: int
    was_refused: bool


class Gangs:
    def __init__(self) -> None:
        self.members: dict[str, dict[str, Pod]] = {}
        self.waiting: dict[str, set[str]] = {}
        """For each gang that has members still to be bound, their UIDs."""
        self.whole: set[str] = set()
        """The plans whose members all ran at some moment, even if one has gone before the next pass."""
        self.of_controller: dict[str, Counter[str]] = {}
        """By a controller's UID: how many of its pods each gang has."""
        self.in_waves: set[str] = set()
        """The plans whose members bind as they come."""
        self.setbacks: dict[str, Setback] = {}
        self.hopeless: dict[str, str] = {}
        """Why a gang cannot start however long it waits."""
        self._keys: dict[str, str] = {}

    def see(self, pod: Pod) -> set[str]:
        """This and `remove` give the gangs that have changed."""
        if not pod.gang or (not pod.node and (pod.terminating or pod.finished)):
            return self.remove(pod.uid)
        key = pod.gang.key
        old = self.members.get(key, {}).get(pod.uid)
        if old and _standing(old) == _standing(pod):
            self.members[key][pod.uid] = pod
            return set()
        changed = self._take_out(pod.uid)
        self._keys[pod.uid] = key
        self.members.setdefault(key, {})[pod.uid] = pod
        if not pod.node:
            self.waiting.setdefault(key, set()).add(pod.uid)
        if pod.controller:
            self.of_controller.setdefault(pod.controller.uid, Counter())[key] += 1
        return changed | {key}

    def remove(self, uid: str) -> set[str]:
        changed = self._take_out(uid)
        for key in changed:
            self.hopeless.pop(key, None)
            if key in self.setbacks and self.setbacks[key].member.uid == uid:
                del self.setbacks[key]
        return changed

    def note(self, event: PlanFailed | GangJudged | BindsInWaves) -> None:
        if event.gang not in self.members:
            return
        if isinstance(event, GangJudged):
            self.hopeless[event.gang] = event.cause
        elif isinstance(event, BindsInWaves):
            self.in_waves.add(event.gang)
        elif event.member.uid in self.members[event.gang]:
            last = self.setbacks.get(event.gang)
            length = min(2 * last.length, _LONGEST_BACKOFF) if last else _FIRST_BACKOFF
            self.setbacks[event.gang] = Setback(event.member, event.at + length, length, event.was_refused)

    def came_to_filter(self, uid: str) -> None:
        """kube-scheduler has found a node for the pod. If it was the one that failed a plan, the back-off ends."""
        key = self._keys.get(uid, "")
        if key in self.setbacks and self.setbacks[key].member.uid == uid:
            if self.setbacks[key].was_refused:
                self.setbacks[key] = self.setbacks[key]._replace(until=0)
            else:
                del self.setbacks[key]

    def forget_plan(self, key: str) -> None:
        self.whole.discard(key)
        self.in_waves.discard(key)

    def is_in_doubt(self, key: str) -> bool:
        """Whether a plan has failed. One failure is forgiven once kube-scheduler finds that member a node."""
        found = self.setbacks.get(key)
        return found is not None and (found.until > 0 or found.length > _FIRST_BACKOFF)

    def setback(self, key: str, now: int) -> Setback | None:
        found = self.setbacks.get(key)
        return found if found and now < found.until else None

    def _take_out(self, uid: str) -> set[str]:
        key = self._keys.pop(uid, None)
        if key is None:
            return set()
        pod = self.members[key].pop(uid)
        self._stop_waiting(key, uid)
        if not self.members[key]:
            del self.members[key]
        if pod.controller:
            self.of_controller[pod.controller.uid] -= Counter([key])
            if not self.of_controller[pod.controller.uid]:
                del self.of_controller[pod.controller.uid]
        return {key}

    def is_whole(self, plan: Reservation) -> bool:
        """Whether the plan's members have all run, or had at some moment."""
        return plan.key in self.whole or self._all(plan, lambda pod: _is_placed(pod) and not pod.starting)

    def is_bound(self, plan: Reservation) -> bool:
        """Whether the plan's members are all on their nodes, although some may still be starting."""
        return plan.key in self.whole or self._all(plan, _is_placed)

    def _all(self, plan: Reservation, test: Callable[[Pod], bool]) -> bool:
        members = self.members.get(plan.key, {})
        planned = (members.get(uid) for assignment in plan.status.assignments for uid in assignment.pods)
        return plan.status.reason == StatusReason.PLANNED and all(pod and test(pod) for pod in planned)

    def _stop_waiting(self, key: str, uid: str) -> None:
        if key in self.waiting:
            self.waiting[key].discard(uid)
            if not self.waiting[key]:
                del self.waiting[key]


def _is_placed(pod: Pod) -> bool:
    return bool(pod.node) and not pod.terminating and not pod.rejected


def _standing(pod: Pod) -> tuple[object, ...]:
    return pod.equivalence_key, pod.unschedulable_since
