"""What follows when a pod comes, changes or goes."""

from collections.abc import Iterable

from msgspec.structs import replace

from extender.model.pod import Pod
from extender.model.times import FOREVER, after
from extender.state.changes.nodes import put_on_node, take_off_node
from extender.state.contents import Contents


def see_pod(state: Contents, pod: Pod) -> None:
    old = state.pods.get(pod.uid)
    if pod.node and pod == old:
        return  # as most are, when everything is listed again
    forget_caches(state, [pod.uid])
    if pod.scheduler in state.schedulers:
        forget_caches(state, state.gangs.see(pod))
    if pod.node:
        state.usage.see(pod, old)
    is_gone = pod.finished or (pod.terminating and not pod.node)
    if is_gone:
        remove_pod(state, pod.uid)
    if pod.node and (pod.finished or pod.terminating):
        state.history.left(pod)
        state.history.ran(pod)
    if is_gone:
        return
    if old is None or (not pod.node and old.requests != pod.requests):
        state.history.learn(pod)
    if old:
        state.daemons.remove(old)
    state.pods[pod.uid] = pod
    if pod.device_claims or (old and old.device_claims):
        state.devices.see_pod(pod, old)
    state.daemons.add(pod)
    state.inheritance.note_news(pod, old)
    state.notices.see(pod, old)
    if pod.node:
        _see_bound(state, pod, old)
    else:
        _see_waiting(state, pod, old)


def _see_bound(state: Contents, pod: Pod, old: Pod | None) -> None:
    if pod.evicted and old and old.deleted_by != pod.deleted_by:
        state.evictions.forget(pod.uid)  # the pod itself now shows it
    if old and _is_the_same_load(state, old, pod):
        state.node_pods.put(pod, pod.node)
        state.profiles.touch(state.nodes.rows[pod.node])
    else:
        put_on_node(state, pod, pod.node)
    forget(state, pod.uid)
    if pod.gang and (plan := state.reservations.live.get(pod.gang.key)) and state.gangs.is_whole(plan):
        state.gangs.whole.add(plan.key)
    if old is None or (old.started, old.annotations) != (pod.started, pod.annotations):
        state.deadlines.set(pod.uid, after(pod.started, state.run_time(pod)))


def _is_the_same_load(state: Contents, old: Pod, pod: Pod) -> bool:
    """Labels count for a profile only by the bookings that select them."""
    is_same = replace(old, labels=pod.labels, starting=pod.starting) == pod
    return is_same and state.reservations.select_alike(old, pod)


def _see_waiting(state: Contents, pod: Pod, old: Pod | None) -> None:
    if old and pod.uid in state.assumed:
        state.assumed[pod.uid].see_nomination(old.nominated, pod.nominated)
    is_ours = pod.scheduler in state.schedulers
    state.strays.discard(pod.uid)
    if pod.parked and not is_ours:
        state.strays.add(pod.uid)
    if is_ours and pod.rules.terms:
        state.with_rules.add(pod.uid)
    if pod.uid in state.attempts or pod.uid in state.unschedulable or (is_ours and pod.unschedulable_since is not None):
        state.unschedulable[pod.uid] = pod


def remove_pod(state: Contents, uid: str) -> None:
    pod = state.pods.pop(uid, None)
    state.inheritance.remove(uid)
    if pod:
        state.daemons.remove(pod)
    if pod and pod.device_claims:
        state.devices.see_pod(None, pod)
    if pod and pod.node:
        state.history.left(pod)
    take_off_node(state, uid)
    forget(state, uid)
    state.evictions.forget(uid)
    state.deadlines.set(uid, FOREVER)
    state.notices.remove(uid)


def forget(state: Contents, uid: str) -> None:
    release(state, uid)
    state.unschedulable.pop(uid, None)
    state.attempts.pop(uid, None)
    state.gainers.discard(uid)
    state.with_rules.discard(uid)
    state.strays.discard(uid)
    state.contest.forget(uid)
    forget_caches(state, [uid])


def release(state: Contents, uid: str) -> None:
    if state.assumed.pop(uid, None) and not state.is_bound(uid):
        take_off_node(state, uid)


def forget_caches(state: Contents, keys: Iterable[str]) -> None:
    for key in keys:
        state.workload_caches.pop(key, None)
