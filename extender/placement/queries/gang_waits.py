"""What a gang's members are told while it has no plan, and whether rules between pods have a say in it."""

import re

from extender.model.errors import quoted
from extender.model.pod import Pod
from extender.model.pod_rules import Term
from extender.model.reasons import Cause, Reason, refused_because
from extender.placement.queries.caches import WorkloadCache, on_records
from extender.placement.queries.gangs import GangStatus, is_complete, what_is_missing
from extender.placement.queries.limits import binding_limit, too_long
from extender.placement.queries.ownership import own_bookings
from extender.placement.queries.pod_rules import as_rules_see, is_ruled
from extender.placement.queries.workload import whole_gang
from extender.state.cluster import State

_LONGEST_QUOTE = 400
_OWN = re.compile("refused:|Berth|its gang")
"""In a message: a sign that the pod came to filter."""
_RULES = re.compile("pod affinity rules|pod topology spread")
_MODELLED = re.compile("Insufficient|Too many pods|didn't (match|satisfy|have)|unschedulable|untolerated")
"""In a message: a cause that Berth knows of itself."""
_FILTERED = re.compile(
    r"node\(s\) (were|would|offered|didn't (meet|offer|run)|had (lost|no label|no place|reserved|the devices))"
)
"""In a message: how Berth's filters begin their reasons, and kube-scheduler's unmodelled ones do not."""
_FOUND_NO_NODE = re.compile("0/[0-9]+ nodes are available")
"""Any other message is of an error, such as a failed bind, after which kube-scheduler tries again."""
_IS_RULED: WorkloadCache[bool] = WorkloadCache()
_TAKES_TURNS: WorkloadCache[bool] = WorkloadCache()


def why_it_waits(state: State, gang: GangStatus | None, pod: Pod, now: int) -> Reason:
    if (
        gang
        and is_complete(state, gang)
        and (cause := state.gangs.hopeless.get(gang.key) or _refusal(state, gang, now))
    ):
        return refused_because(Cause.GANG, f"gang {quoted(gang.name)} {cause}")
    if gang and state.tenants and (objection := _teams_objection(state, gang, pod, now)):
        return refused_because(Cause.LIMIT, f"gang {quoted(gang.name)} {objection}")
    return what_is_missing(state, gang, pod)


def _teams_objection(state: State, gang: GangStatus, pod: Pod, now: int) -> str:
    if not own_bookings(state, pod, now) and (objection := too_long(state, pod)):
        return objection
    workload = whole_gang(state, gang)
    return str(binding_limit(state, workload, now) or "") if workload else ""


def _refusal(state: State, gang: GangStatus, now: int) -> str:
    setback = state.gangs.setback(gang.key, now)
    if setback is None:
        return ""
    message = _quote(setback.member)
    if not setback.was_refused or not message or _OWN.search(message):
        return f"backs off, since kube-scheduler did not try member {setback.member.name} in time"
    return f"backs off, since kube-scheduler refused member {setback.member.name} ({message})"


def unknown_cause(pod: Pod) -> str:
    """kube-scheduler's message, if its cause is one that Berth does not model."""
    if was_barred_by_rules(pod) and not pod.rules.terms:
        return _quote(pod)
    is_known = any(signs.search(pod.message) for signs in (_OWN, _MODELLED, _FILTERED))
    return _quote(pod) if _FOUND_NO_NODE.match(pod.message) and not is_known else ""


def was_barred_by_rules(pod: Pod) -> bool:
    """Whether its last attempt found no node, and its affinity or spread had a part in that."""
    return bool(_RULES.search(pod.message)) and not _OWN.search(pod.message)


def _quote(pod: Pod) -> str:
    return re.split(" no new claims to| preemption:", pod.message)[0][:_LONGEST_QUOTE].rstrip(". ")


def is_gang_ruled(state: State, key: str) -> bool:
    members, foreign = state.gangs.members.get(key, {}), tuple(state.node_pods.anti_affinity)

    def work_out() -> bool:
        pods = list(members.values())
        return any(pod.rules.terms for pod in pods) or (
            bool(foreign) and any(is_ruled(state, members[uid]) for uid in _unlike(state, pods, foreign))
        )

    return _IS_RULED.get(state, key, (on_records(state), foreign), work_out)


def _unlike(state: State, pods: list[Pod], foreign: tuple[Term, ...]) -> list[str]:
    return list({seen: uid for uid, seen in as_rules_see(state, pods, foreign).items()}.values())


def takes_turns(state: State, key: str) -> bool:
    """Whether the order in which kube-scheduler tries the members may decide if it accepts them."""
    members = state.gangs.members.get(key, {}).values()
    return _TAKES_TURNS.get(state, key, None, lambda: any(pod.rules.affinity or pod.rules.spread for pod in members))
