"""Which policy is in force for a pod."""

from extender.model.errors import quoted, suggestion
from extender.model.names import POLICY
from extender.model.pod import Pod
from extender.model.policy import DEFAULT, DEFAULT_RULES, Policy, Rules
from extender.state.cluster import State


def rules_of(state: State, name: str = "") -> Rules:
    policy = state.all(Policy).get(name or DEFAULT)
    return policy.rules if policy and policy.rules else DEFAULT_RULES


def spec_error(state: State, pod: Pod) -> str:
    """What the pod's author must mend before it can be placed."""
    name, policies = pod.annotations.policy, state.all(Policy)
    if pod.error or name in ("", DEFAULT):
        return pod.error
    if name not in policies:
        return f"annotation {POLICY!r}: there is no PlacementPolicy {quoted(name)}{suggestion(name, policies)}"
    if policies[name].rules is None:
        return f"annotation {POLICY!r}: PlacementPolicy {quoted(name)} is invalid: {policies[name].error}"
    return ""
