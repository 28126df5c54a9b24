"""The question that every stage is asked."""

from dataclasses import dataclass

from extender.model.annotations import POLICY
from extender.model.claim import Claim
from extender.model.errors import quoted, suggestion
from extender.model.pod import Pod
from extender.model.policy import DEFAULT, DEFAULT_RULES, Policy, Rules
from extender.placement.queries.ownership import own_room
from extender.state.arrays import Ints, Mask
from extender.state.cluster import State
from extender.state.nodes import Nodes


@dataclass(slots=True)
class Ask:
    """Where may this pod go now?"""

    state: State
    nodes: Nodes
    pod: Pod
    rules: Rules
    now: int
    offered: Mask
    """The nodes that have just passed kube-scheduler's own filters."""
    places: Ints
    """Where the pod's resources are in the node table."""
    amounts: Ints
    """The pod's requests, as a column."""
    own: list[tuple[Claim, Mask]]
    """The pod's claims, each with the nodes on which it has room for the pod."""
    remaining: Mask
    """The nodes that no earlier stage has refused. A costly stage looks at no others."""
    explained: bool = True
    """Whether the reasons will be read. If not, a stage may lump them."""


def ask_for(state: State, pod: Pod, now: int, offered: Mask | None = None) -> Ask:
    nodes, pod = state.nodes, state.vetted(pod)
    offered = nodes.mask([]) if offered is None else offered
    rules, own = rules_of(state, pod.wishes.policy), own_room(state, pod, now)
    return Ask(state, nodes, pod, rules, now, offered, *nodes.vector(pod.requests), own, nodes.present)


def rules_of(state: State, name: str = "") -> Rules:
    policy = state.all(Policy).get(name or DEFAULT)
    return policy.rules if policy and policy.rules else DEFAULT_RULES


def problem_of(state: State, pod: Pod) -> str:
    """What the pod's author must mend before it can be placed."""
    name, policies = pod.wishes.policy, state.all(Policy)
    if pod.problem or name in ("", DEFAULT):
        return pod.problem
    if name not in policies:
        return f"annotation {POLICY!r}: there is no PlacementPolicy {quoted(name)}{suggestion(name, policies)}"
    if policies[name].rules is None:
        return f"annotation {POLICY!r}: PlacementPolicy {quoted(name)} is invalid: {policies[name].problem}"
    return ""
