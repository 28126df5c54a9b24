"""Which pods may have news of their ends or their bookings, and what each has been told."""

from collections.abc import Iterable

from extender.model.actions import PostEventOnce, ShowEnd
from extender.model.events import AskerChecked, OwnersChecked
from extender.model.pod import Pod
from extender.model.times import FOREVER
from extender.state.deadlines import Deadlines

_SETTLING = 3
"""A booking and its pod are often applied together, and the watches may show either first."""


class Notices:
    def __init__(self) -> None:
        self.nodes = Deadlines()
        """When to look at the ends of each node's pods."""
        self.askers = Deadlines()
        """When to look up each pod's `berth.dev/booking`."""
        self._waiting_askers: dict[str, Pod] = {}
        self._ends_sent: dict[str, int] = {}
        """The ends that the watch has yet to show."""
        self._occasions: dict[str, dict[str, str]] = {}
        """By UID and then by reason: the occasion of the last Event."""

    def shown_end(self, pod: Pod) -> int:
        return self._ends_sent.get(pod.uid, pod.shown_end)

    def is_news(self, event: PostEventOnce) -> bool:
        return self._occasions.get(event.pod.uid, {}).get(event.reason) != event.occasion

    def see(self, pod: Pod, old: Pod | None) -> None:
        if old and old.shown_end != pod.shown_end:
            self._ends_sent.pop(pod.uid, None)
        has_a_shown_end = pod.shown_end < FOREVER or (old is not None and old.shown_end < FOREVER)
        if has_a_shown_end and (old is None or _timing(old) != _timing(pod)):
            self.nodes.set(pod.node, 0)
        asked = pod.annotations.booking
        if asked and (old is None or (old.annotations.booking, old.labels) != (asked, pod.labels)):
            self.askers.set(pod.uid, pod.created + _SETTLING)
        if asked and not pod.node:
            self._waiting_askers[pod.uid] = pod
        else:
            self._waiting_askers.pop(pod.uid, None)

    def remove(self, uid: str) -> None:
        self.askers.set(uid, FOREVER)
        self._waiting_askers.pop(uid, None)
        self._ends_sent.pop(uid, None)
        self._occasions.pop(uid, None)

    def ask_again(self) -> None:
        """A booking, or the namespaces that it lets in, may have changed under the pods that wait for it."""
        for uid, pod in self._waiting_askers.items():
            self.askers.set(uid, pod.created + _SETTLING)

    def start_over(self, nodes: Iterable[str]) -> None:
        """The writes of an earlier term may have been dropped."""
        self._ends_sent.clear()
        self._occasions.clear()
        self.ask_again()
        for node in nodes:
            self.nodes.set(node, 0)

    def note(self, change: OwnersChecked | AskerChecked | ShowEnd | PostEventOnce) -> None:
        match change:
            case OwnersChecked(node, again):
                self.nodes.set(node, again)
            case AskerChecked(uid):
                self.askers.set(uid, FOREVER)
            case ShowEnd(pod, end):
                self._ends_sent[pod.uid] = end
            case PostEventOnce(pod, reason, _, occasion) if occasion:
                self._occasions.setdefault(pod.uid, {})[reason] = occasion


def _timing(pod: Pod) -> tuple[object, ...]:
    return pod.shown_end, pod.started, pod.annotations.duration, pod.deadline
