"""The members of each gang, finished ones too."""

from collections import Counter
from collections.abc import Callable

from extender.model.pod import Pod
from extender.model.reservation import Reservation, StatusReason


class Gangs:
    def __init__(self) -> None:
        self.members: dict[str, dict[str, Pod]] = {}
        self.waiting: dict[str, set[str]] = {}
        """For each gang that has members still to be bound, their UIDs."""
        self.whole: set[str] = set()
        """The plans whose members all ran at some moment, even if one has gone before the next pass."""
        self.of_controller: dict[str, Counter[str]] = {}
        """By a controller's UID: how many of its pods each gang has."""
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
        changed = self.remove(pod.uid)
        self._keys[pod.uid] = key
        self.members.setdefault(key, {})[pod.uid] = pod
        if not pod.node:
            self.waiting.setdefault(key, set()).add(pod.uid)
        if pod.controller:
            self.of_controller.setdefault(pod.controller.uid, Counter())[key] += 1
        return changed | {key}

    def remove(self, uid: str) -> set[str]:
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
