"""Waking the pods that Berth refused, and telling waiting pods what it knows."""

from collections.abc import Hashable, Iterator, Mapping
from functools import lru_cache

from extender.model.actions import Action, Nominate, Pause, PostEvent, RequeueAt, Ungate, Unnominate, Wake
from extender.model.pod import Pod
from extender.model.reasons import AHEAD, Cause, Reason
from extender.placement.queries.gang_waits import why_it_waits
from extender.placement.queries.gangs import gang_status, is_complete, planned_node, starts_singly
from extender.placement.queries.likeness import likeness
from extender.placement.queries.ownership import own_bookings
from extender.placement.queries.policy import spec_error
from extender.placement.queries.waiting import Waiter
from extender.placement.queries.workload import Workload
from extender.placement.queue.nominations import TURN
from extender.placement.queue.refusals import place_as_its_like
from extender.placement.queue.rivals import must_give_way
from extender.placement.steps import AT_ONCE
from extender.state.attempts import Attempts
from extender.state.cluster import State

_NO_AUTOSCALER = " No autoscaler will add a node for this pod, since autoscalers do not see Berth's refusals."


class Waker:
    """Serves one pass. Pods that are alike share one refusal, so that thousands may wait at little cost."""

    def __init__(self, state: State, now: int, *, is_contested: bool = False) -> None:
        """`is_contested` tells that several namespaces wait, so that the order in which pods start matters."""
        self._is_contested, self._departures = is_contested, state.node_pods.departures
        self._state = state
        self._now = now
        self._refused: dict[Hashable, frozenset[Reason]] = {}
        self._fitting: dict[Hashable, int] = {}
        """The state's version when a pod of that likeness found a node."""
        self._let_through: set[str] = set()
        """The nodes for which a gate was lifted. That takes no room, so the whole queue would otherwise follow."""

    def uninformed(self, alike: list[Waiter], reasons: frozenset[Reason]) -> list[Workload]:
        """Those of the pods with this refusal that may have more to hear, or a back-off to wait out."""
        known, messages = self._state.attempts, (reasons, reasons | {AHEAD})
        unmet, met = (_news(reasons, "", met_filter=each) for each in (False, True))

        def knows(attempts: Attempts | None) -> bool:
            if attempts is None:
                return not unmet
            if attempts.reasons is None:
                return unmet in ("", attempts.told) and not attempts.node_backoffs
            return attempts.reasons in messages and met in ("", attempts.told) and not attempts.node_backoffs

        return [each.workload for each in alike if not knows(known.get(each.uid))]

    def requeue_or_report(self, pod: Pod, note: str, *, holding: bool) -> Iterator[Action]:
        """A holder is nominated even if Berth never refused it: only so can kube-scheduler reject its node."""
        state, now = self._state, self._now
        if pod.uid in state.assumed or pod.uid not in state.unschedulable:
            return
        attempts = state.attempts.get(pod.uid)
        alike = (None if holding else likeness(state, pod, now)) or pod.uid
        if alike not in self._refused:
            if self._fitting.get(alike) == state.version and not (self._is_contested or self._awaits_berth(pod)):
                return
            decision = place_as_its_like(state, pod, None, now)
            if decision.node:
                self._fitting[alike] = state.version
                if self._is_contested and not holding:
                    yield from self._give_a_turn(pod, decision.node)
                elif holding or self._awaits_berth(pod):
                    yield Nominate(pod, decision.node, now)
                yield Pause()
                return
            self._refused[alike] = decision.verdict.own_reasons()
        yield from self._inform(pod, self._refused[alike], note, tell=True)
        if attempts and (time := attempts.next_lapse(now)):
            yield RequeueAt(time)

    def _give_a_turn(self, pod: Pod, node: str) -> Iterator[Action]:
        """After a missed turn no room is kept for it, but it may still take what nobody else does."""
        state = self._state
        # Room that was freed during this pass has not been offered to those ahead. Its event brings another pass.
        is_new = state.node_pods.last_departure.get(state.nodes.rows[node], 0) > self._departures
        if is_new and must_give_way(state, pod, node, self._now):
            return
        attempts, next_turn = state.attempts.get(pod.uid), state.contest.next_turn(pod)
        # Those ahead have passed this room over. If filter would still guess otherwise, a mere wake is refused again.
        gave_way = attempts is not None and AHEAD in (attempts.reasons or ())
        if next_turn <= self._now or (gave_way and must_give_way(state, pod, node, self._now)):
            yield Nominate(pod, node, self._now, is_turn=True)
            yield RequeueAt(self._now + TURN)
            return
        if pod.parked and node not in self._let_through:
            self._let_through.add(node)
            yield Ungate(pod)
        elif attempts and attempts.reasons is not None:
            yield Wake(pod, None)
        yield RequeueAt(next_turn)

    def report_to_gang(self, key: str, notes: Mapping[str, str]) -> Iterator[Action]:
        """Keep the messages of members with no node true. Events go to the first, and to those that have no message."""
        state = self._state
        for number, uid in enumerate(sorted(state.gangs.waiting.get(key, set()) & state.unschedulable.keys())):
            if number % AT_ONCE == 0:
                yield Pause()
            gang, pod, attempts = gang_status(state, key), state.unschedulable.get(uid), state.attempts.get(uid)
            if not gang or not pod or starts_singly(state, pod) or uid in state.assumed:
                continue
            if pod.nominated and pod.nominated != planned_node(state, pod):
                yield Unnominate(pod)
            if spec_error(state, pod):
                yield from self.requeue_or_report(pod, "", holding=False)
            elif not (planned_node(state, pod) and is_complete(state, gang)):
                reasons = frozenset([why_it_waits(state, gang, pod, self._now)])
                tell = uid in notes or attempts is None or attempts.reasons is None
                yield from self._inform(
                    pod, reasons, notes.get(uid, ""), tell=tell or any(uid == first.uid for first in gang.waiting[:1])
                )
            if attempts and (time := attempts.next_lapse(self._now)):
                yield RequeueAt(time)

    def _inform(self, pod: Pod, reasons: frozenset[Reason], note: str, *, tell: bool) -> Iterator[Action]:
        attempts = self._state.attempts.get(pod.uid)
        in_message = attempts.reasons if attempts else None
        news = _news(reasons, note, met_filter=in_message is not None)
        # That another team was ahead stays true enough, and is not worth an attempt for each pod of a flood.
        if in_message is not None and in_message - {AHEAD} != reasons:
            yield Wake(pod, reasons)
        else:
            yield Pause()
        if tell and news and news != (attempts.told if attempts else ""):
            yield PostEvent(pod, news)

    def _awaits_berth(self, pod: Pod) -> bool:
        """Whether Berth refused it, gates it or owes it room. kube-scheduler retries the others by itself."""
        attempts = self._state.attempts.get(pod.uid)
        if (attempts and attempts.reasons is not None) or own_bookings(self._state, pod, self._now):
            return True
        if self._state.is_simulated or pod.parked:
            return True
        # After a restart, only the time tells that an earlier process may have refused it.
        return (pod.unschedulable_since or 0) <= self._state.started


@lru_cache(maxsize=1024)
def _news(reasons: frozenset[Reason], note: str, *, met_filter: bool) -> str:
    texts = sorted(reason.text for reason in reasons if reason.cause is not Cause.DROPPED)
    if not texts:
        return note and f"The pod waits for room. {note}"
    return f"Berth cannot place the pod: {'; '.join(texts)}.{_NO_AUTOSCALER if met_filter else ''} {note}".rstrip()
