"""The preempt verb."""

from msgspec import Struct, field

from extender.kube.decode.pod_wire import WirePod
from extender.kube.decode.pods import read_pod
from extender.kube.wire import Metadata
from extender.model.events import Approved, Assumed, Released
from extender.placement.eviction.preempt import Candidate, approve, open_approval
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
    state, now, pod = context.state, context.now(), read_pod(request.pod)
    proposed = request.node_name_to_meta_victims or request.node_name_to_victims or {}
    candidates = [Candidate(node, each.uids(), each.broken_budgets) for node, each in proposed.items() if each]
    if not pod.gang:
        context.record(Released(pod.uid))
    earlier = open_approval(state, pod, now)
    approved = approve(state, pod, candidates, now)
    if approved:
        context.record(Approved(pod.uid, approved.node, approved.victims, now))
    # A veto clears the pod's nomination, so Berth keeps rivals off the room itself. On a reserved node the pod and
    # its victims together would look like an overfilled promise.
    if (kept := earlier or approved) and kept.node not in state.reservations.on:
        context.record(Assumed(pod, kept.node, now))
    if approved is None:
        return {"NodeNameToMetaVictims": {}}
    victims = {"Pods": [{"UID": uid} for uid in approved.victims], "NumPDBViolations": approved.broken_budgets}
    return {"NodeNameToMetaVictims": {approved.node: victims}}
