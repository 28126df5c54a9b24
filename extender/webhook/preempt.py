"""The preempt verb."""

from msgspec import Struct, field

from extender.kube.decode.pod_wire import WirePod
from extender.kube.decode.pods import read_pod
from extender.kube.wire import Metadata
from extender.placement.cycle import on_preempt
from extender.placement.eviction.preempt import Candidate
from extender.webhook.context import Context


class _Victim(Struct):
    """A UID, or a whole pod."""

    uid: str = field(name="UID", default="")
    metadata: Metadata | None = None


class _Victims(Struct):
    pods: list[_Victim] | None = field(name="Pods", default=None)
    broken_budgets: int = field(name="NumPDBViolations", default=0)

    def uids(self) -> tuple[str, ...]:
        return tuple(victim.metadata.uid if victim.metadata else victim.uid for victim in self.pods or ())


class Preemption(Struct, rename="pascal"):
    pod: WirePod
    node_name_to_meta_victims: dict[str, _Victims | None] | None = None
    node_name_to_victims: dict[str, _Victims | None] | None = None


async def preempt_for(context: Context, request: Preemption) -> dict[str, object]:
    state, now = context.state, context.now()
    pod = state.completed(read_pod(request.pod))
    proposed = request.node_name_to_meta_victims or request.node_name_to_victims or {}
    candidates = [Candidate(node, each.uids(), each.broken_budgets) for node, each in proposed.items() if each]
    approved = on_preempt(state, context.record, pod, candidates, now)
    if approved is None:
        return {"NodeNameToMetaVictims": {}}
    victims = {"Pods": [{"UID": uid} for uid in approved.victims], "NumPDBViolations": approved.broken_budgets}
    return {"NodeNameToMetaVictims": {approved.node: victims}}
