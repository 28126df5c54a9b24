"""What would let a waiting pod start now. Each remedy is tried on the stack before it is given."""

from bisect import bisect_left
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from extender.model.balance import Strictness
from extender.model.pod import ANYWHERE, Pod
from extender.model.pod_rules import PodRules
from extender.model.resources import format_resources, resources
from extender.model.selectors import CORDON, Toleration
from extender.model.times import format_duration
from extender.placement.gangs.search import fit_in_free_room
from extender.placement.queries.policy import rules_of
from extender.placement.queries.workload import Workload
from extender.placement.stack import place
from extender.state.cluster import State

Edit = Callable[[Pod], Pod]

_MARGIN = 60
"""Time passes between advice and its being taken."""
_LONGEST = 366 * 86400


def remedies(state: State, workload: Workload, now: int) -> list[str]:
    def starts(change: Edit) -> bool:
        changed = Workload(tuple(map(change, workload.members)), workload.gang)
        return bool(
            fit_in_free_room(state, changed, now) if workload.gang else place(state, changed.first, None, now).node
        )

    if starts(lambda pod: pod):
        return []
    found = [text for text, change in _changes(state, workload.first) if starts(change)]
    longest = (
        bisect_left(range(1, _LONGEST), True, key=lambda seconds: not starts(_annotated(duration=seconds))) - _MARGIN
    )
    if 0 < longest < _LONGEST - 2 * _MARGIN:
        rounded = longest - longest % 60 if longest >= 60 else longest
        found.insert(0, f"state berth.dev/duration of {format_duration(rounded)} or less")
    return found + [text for text in _smaller(workload.first, starts) if not found]


def _changes(state: State, pod: Pod) -> Iterator[tuple[str, Edit]]:
    annotations, node_requirements = pod.annotations, pod.node_requirements
    if annotations.error:
        yield "correct or remove that annotation", _annotated(error="")
    if annotations.policy:
        yield "remove berth.dev/policy", _annotated(policy="")
    yield 'set berth.dev/interruptible to "true", if it may be evicted', _annotated(interruptible=True)
    for rule in annotations.constraints:
        yield (
            f"remove the constraint '{rule}'",
            _annotated(constraints=tuple(c for c in annotations.constraints if c != rule)),
        )
    if annotations.container_constraints:
        yield "remove its containers' constraints", _annotated(container_constraints=())
    for name in annotations.drivers:
        text = f"remove {name} from berth.dev/drivers, or label a node that has it driver.berth.dev/{name}=true"
        yield text, _annotated(drivers=tuple(each for each in annotations.drivers if each != name))
    for balance in (*rules_of(state, annotations.policy).balance, *annotations.balance):
        softened = (*annotations.balance, replace(balance, mode=Strictness.SOFT))
        yield f"set berth.dev/balance to '{balance.label} mode=soft'", _annotated(balance=softened)
    if annotations.gang_topology:
        yield "remove berth.dev/gang-topology", _annotated(gang_topology=())
    anywhere = replace(
        ANYWHERE, tolerations=node_requirements.tolerations, runtime_class=node_requirements.runtime_class
    )
    yield "remove its node selector and required node affinity", lambda each: replace(each, node_requirements=anywhere)
    for key in sorted({taint.key for node in filter(None, state.nodes.nodes) for taint in node.taints})[:20]:
        yield f"tolerate the taint {key}", _tolerating(key)
    yield "uncordon a node", lambda each: _tolerating(CORDON.key)(each) if state.nodes.cordoned.any() else each
    yield (
        "remove its host ports and anti-affinity",
        lambda each: replace(each, ports=(), rules=replace(each.rules, anti_affinity=())),
    )
    yield (
        "remove its required pod affinity and spread",
        lambda each: replace(each, rules=PodRules(anti_affinity=each.rules.anti_affinity)),
    )


def _smaller(pod: Pod, starts: Callable[[Edit], bool]) -> Iterator[str]:
    for name, amount in pod.requests:

        def asking(less: int, name: str = name) -> Edit:
            return lambda each: replace(each, requests=resources(dict(each.requests) | {name: less}))

        most = bisect_left(range(1, amount), True, key=lambda less: not starts(asking(less)))
        if most:
            yield f"request {format_resources(((name, most),))[name]} {name} or less"


def _annotated(**changes: object) -> Edit:
    return lambda pod: replace(pod, annotations=replace(pod.annotations, **changes))


def _tolerating(key: str) -> Edit:
    return lambda pod: replace(
        pod,
        node_requirements=replace(
            pod.node_requirements, tolerations=(*pod.node_requirements.tolerations, Toleration(key, "Exists"))
        ),
    )
