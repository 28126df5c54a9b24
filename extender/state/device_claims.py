"""Counting claims as extended resources. Each device counts once: for one of the pods that use it, or by itself."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from extender.model.devices import ClaimReference, ClaimTemplate, DeviceClaim, DeviceId, DeviceNeeds, DeviceRequest
from extender.model.errors import quoted
from extender.model.pod import Pod
from extender.model.resources import resources
from extender.model.times import after
from extender.state.inventory import Inventory
from extender.state.node_pods import NodePods
from extender.state.nodes import Nodes
from extender.state.pod_ends import run_time

_MOST_IN_A_CLAIM = 128
"""More than Kubernetes allocates to one."""
_CLEAN_UP = 10
"""Seconds in which a claim that no pod uses is expected to be deallocated."""
Taken = dict[DeviceId, set[str]]
"""Devices, each with the resources that it counts as."""


class Charges(NamedTuple):
    """Of one node."""

    by_pod: dict[str, Counter[str]]
    unused: dict[str, Counter[str]]
    """By claim: what is allocated although no pod on the node uses it."""
    in_use: set[DeviceId]


class DeviceClaims:
    def __init__(self, inventory: Inventory, nodes: Nodes, node_pods: NodePods, pods: Mapping[str, Pod]) -> None:
        self._inventory, self._nodes, self._node_pods, self._pods = inventory, nodes, node_pods, pods
        self.claims: dict[str, DeviceClaim] = {}
        self.templates: dict[str, ClaimTemplate] = {}
        self.allocated_on: dict[str, set[str]] = {}
        """By node: the keys of claims."""
        self.users: dict[str, set[str]] = {}
        """By the key of a claim, and with a leading slash by that of a template: the UIDs of the pods that name it."""
        self.awaited: set[str] = set()
        """The claims that one of Berth's pods has waited with. Only those are Berth's to deallocate."""

    def completed(self, pod: Pod, node: str = "") -> Pod:
        """With its claims among its requests, as it waits or on a node. Completing it again changes nothing."""
        if not pod.device_claims:
            return pod
        node = node or pod.node
        if not node or pod.finished:
            return self._waiting(pod)
        return with_needs(pod, self.placed_needs(pod, node, self.charges_on(node, pod)))

    def placed_needs(self, pod: Pod, node: str, charges: Charges) -> DeviceNeeds:
        """Until it is allocated, a claim that cannot be counted takes all that the node has left."""
        added, uncounted = charges.by_pod.get(pod.uid, Counter()).copy(), self._uncounted(pod)
        if uncounted and (row := self._nodes.rows.get(node)) is not None and not pod.node:
            was_there = self._node_pods.row_of(pod.uid) == row
            left = self._nodes.free_on(row)
            left.update(dict(pod.devices.added) if was_there else {})
            added |= Counter({name: left[name] for name in uncounted})
        return DeviceNeeds(added=resources(added), uncounted=uncounted)

    def charges_on(self, node: str, pod: Pod | None = None) -> Charges:
        """`pod` counts as on the node. Of those that share a device, the one that will give it up last has it."""
        row = self._nodes.rows.get(node)
        present = {each.uid: each for each in ([] if row is None else self._node_pods.on(row))}
        if pod:
            present[pod.uid] = pod
        charges, used = Charges({}, {}, set()), set[str]()
        for user in sorted((each for each in present.values() if each.device_claims), key=_tenure, reverse=True):
            charges.by_pod[user.uid] = Counter()
            for index, reference in enumerate(user.device_claims):
                used.add(reference.claim)
                _charge(charges, charges.by_pod[user.uid], self._taken(reference, f"{user.uid}/{index}"))
        for key in sorted(self.allocated_on.get(node, set()) - used):
            amounts, taken = Counter[str](), self._taken(ClaimReference(key), "")
            _charge(charges, amounts, taken)
            # A pod with a plain request has counted the claim that was generated for it.
            if amounts and self.claims[key].generated_for not in present:
                charges.unused[key] = amounts
        return charges

    def stand_in(self, key: str, amounts: Counter[str], now: int) -> Pod:
        """What counts on a node for a claim that no pod there uses. It is nobody's victim, since it is not bound."""
        claim, (namespace, name) = self.claims[key], key.split("/", 1)
        is_going = claim.deleting or claim.reserved_for == ("pods",) or self.is_stranded(claim) or claim.generated_for
        return Pod(
            uid=f"claim/{key}",
            name=f"resourceclaim/{name}",
            namespace=namespace,
            scheduler="",
            requests=resources(amounts),
            deleted_by=now + _CLEAN_UP if is_going else None,
        )

    def is_stranded(self, claim: DeviceClaim) -> bool:
        """After a refused bind kube-scheduler takes its pod off the claim, and nobody takes the devices back."""
        return (
            claim.allocation is not None
            and not claim.reserved_for
            and claim.key in self.awaited
            and not self.node_of(claim.key)
        )

    def is_being_attached(self, pod: Pod) -> bool:
        """Of an assumed pod. kube-scheduler reserves its claims, and then waits for any binding conditions."""
        claims = (self.claims.get(each.claim) for each in pod.device_claims)
        return any(claim and claim.reserved_for for claim in claims)

    def node_of(self, key: str, but: str = "") -> str:
        """Where a pod that names the claim is bound or assumed."""
        rows = (self._node_pods.row_of(uid) for uid in self.users.get(key, ()) if uid != but)
        return next((self._nodes.names[row] for row in rows if row is not None), "")

    def _waiting(self, pod: Pod) -> Pod:
        added, shared, node, problem, leader = Counter[str](), Counter[str](), "", "", ""
        for index, reference in enumerate(pod.device_claims):
            if not (
                amounts := Counter(name for names in self._taken(reference, str(index)).values() for name in names)
            ):
                problem = problem or self._problem(reference)
            elif reference.claim and (there := self.node_of(reference.claim, but=pod.uid)):
                node, shared = there, shared + amounts
            elif fellows := self._fellows(pod, reference):
                # Members that share a device share its node, and their plan counts it once.
                leader = leader or reference.claim
                added += amounts if pod.name < min(fellows) else Counter()
            else:
                added, problem = added + amounts, problem or self._problem(reference)
        if leader and not pod.annotations.same_node:
            pod = replace(pod, annotations=replace(pod.annotations, same_node=leader))
        requests = (request for reference in pod.device_claims for request in self._open_requests(reference))
        needs = DeviceNeeds(
            added=resources(added),
            node=node,
            shared=resources(shared),
            uncounted=self._uncounted(pod),
            is_picky=any(request.is_picky or not self._is_counted(request) for request in requests),
            problem="" if pod.finished else problem,
        )
        return with_needs(pod, needs)

    def _fellows(self, pod: Pod, reference: ClaimReference) -> list[str]:
        """The names of the other members of its gang that name the claim."""
        others = (self._pods.get(uid) for uid in self.users.get(reference.claim, ()) if pod.gang and uid != pod.uid)
        return [other.name for other in others if other and other.gang == pod.gang]

    def _problem(self, reference: ClaimReference) -> str:
        if reference.plain:
            return ""
        if not reference.claim:
            name = reference.template.partition("/")[2]
            return (
                "" if reference.template in self.templates else f"ResourceClaimTemplate {quoted(name)} does not exist"
            )
        claim = self.claims.get(reference.claim)
        # The text of a generated one names no claim, so that the pods of a Job stay alike.
        what = (
            "its generated ResourceClaim"
            if reference.template
            else f"ResourceClaim {quoted(reference.claim.partition('/')[2])}"
        )
        return f"{what} does not exist yet" if claim is None else f"{what} is being deleted" if claim.deleting else ""

    def _taken(self, reference: ClaimReference, owner: str) -> Taken:
        """Before its allocation, made-up devices stand for the real ones. `owner` tells apart those of a template."""
        claim, taken = self.claims.get(reference.claim), Taken()
        if claim and claim.allocation:
            classes = {request.name: request.classes[0] for request in claim.requests if len(request.classes) == 1}
            for name, device in claim.allocation.devices:
                taken |= self._inventory.taken_by(device, classes.get(name, ""))
        for request in filter(self._is_counted, self._open_requests(reference)):
            resource = self._inventory.rules[request.classes[0]].resource
            numbers = range(min(request.number or 0, _MOST_IN_A_CLAIM + 1))
            taken |= {(reference.claim or owner, request.name, str(number)): {resource} for number in numbers}
        return taken

    def _open_requests(self, reference: ClaimReference) -> tuple[DeviceRequest, ...]:
        """Those that are yet to be allocated. A plain one stays so, since its claim is not counted beside it."""
        if reference.plain:
            return (reference.plain,)
        if claim := self.claims.get(reference.claim):
            return () if claim.allocation else claim.requests
        template = self.templates.get(reference.template)
        return template.requests if template else ()

    def _is_counted(self, request: DeviceRequest) -> bool:
        return request.number is not None and request.classes[0] in self._inventory.rules

    def _uncounted(self, pod: Pod) -> tuple[str, ...]:
        requests = (request for reference in pod.device_claims for request in self._open_requests(reference))
        classes = (name for request in requests if not self._is_counted(request) for name in request.classes)
        return tuple(sorted({resource for name in classes for resource in self._inventory.may_reach(name)}))


def with_needs(pod: Pod, needs: DeviceNeeds) -> Pod:
    if needs == pod.devices:
        return pod
    requests = Counter(dict(pod.requests)) - Counter(dict(pod.devices.added)) + Counter(dict(needs.added))
    return replace(pod, requests=resources(requests), devices=needs)


def _charge(charges: Charges, amounts: Counter[str], taken: Taken) -> None:
    for device in taken.keys() - charges.in_use:
        charges.in_use.add(device)
        amounts.update(taken[device])


def _tenure(pod: Pod) -> tuple[bool, bool, int, int, str]:
    end = after(pod.started, run_time(pod, {}))
    return not pod.terminating, not pod.is_interruptible, end, pod.priority, pod.uid
