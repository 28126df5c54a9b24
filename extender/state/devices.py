"""Keeping nodes and pods in step with slices and claims, so that the rest of Berth sees only extended resources."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from typing import NamedTuple, cast

from msgspec.structs import replace

from extender.model.devices import (
    ClaimTemplate,
    DeviceClaim,
    DeviceClass,
    DeviceId,
    DeviceObject,
    DeviceRule,
    DeviceSlice,
    TaintRule,
)
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.resources import has_accelerator, is_accelerator, resources
from extender.state.device_claims import DeviceClaims, with_needs
from extender.state.inventory import Inventory
from extender.state.node_pods import NodePods
from extender.state.nodes import Nodes


class Placed(NamedTuple):
    """A pod that is not bound, as it counts on a node. With no node, it counts no longer."""

    pod: Pod
    node: str


class Devices:
    """With no slice and no claim, nothing is ever outdated."""

    def __init__(self, nodes: Nodes, node_pods: NodePods, pods: Mapping[str, Pod], schedulers: Collection[str]) -> None:
        self._nodes, self._node_pods, self._pods, self._schedulers = nodes, node_pods, pods, schedulers
        self.inventory = Inventory()
        self.claims = DeviceClaims(self.inventory, nodes, node_pods, pods)
        self.outdated_nodes: set[str] = set()
        self.outdated_pods: set[str] = set()
        self.unused: dict[str, dict[str, Pod]] = {}
        """By node, then by claim: the stand-ins for allocated claims that no pod there uses."""
        self.deallocating: dict[str, str] = {}
        """By claim: the version that Berth has asked to deallocate."""
        self.untold: set[str] = set()
        """The pods that have yet to hear that Berth cannot count a claim of theirs."""

    def put(self, kind: type, key: str, value: DeviceObject | None) -> None:
        """None removes it."""
        if kind is DeviceSlice:
            self.outdated_nodes |= self.inventory.set_slice(key, cast("DeviceSlice | None", value))
        elif kind is TaintRule:
            self.outdated_nodes |= self.inventory.set_taint(key, cast("TaintRule | None", value))
        elif kind is DeviceClass:
            self._outdate_all(self.inventory.set_class(key, cast("DeviceClass | None", value)))
        elif kind is ClaimTemplate:
            self.claims.templates.pop(key, None)
            self.claims.templates.update({key: value} if isinstance(value, ClaimTemplate) else {})
            self._outdate_users(f"/{key}")
        else:
            self._set_claim(key, cast("DeviceClaim | None", value))

    def set_rules(self, rules: tuple[DeviceRule, ...]) -> None:
        before = self.inventory.rules
        nodes = self.inventory.set_rules(rules)
        if before != self.inventory.rules:
            self._outdate_all(nodes)

    def see_pod(self, pod: Pod | None, old: Pod | None) -> None:
        """None for a pod that has gone, or is new."""
        before, after = (frozenset(_keys(each) if each else ()) for each in (old, pod))
        users = self.claims.users
        for key in before - after:
            users[key].discard(old.uid if old else "")
            if not users[key]:
                del users[key]
        for key in after - before:
            users.setdefault(key, set()).add(pod.uid if pod else "")
        for key in before ^ after:
            if not key.startswith("/"):
                self._outdate_users(key)
        if pod and not pod.node and pod.scheduler in self._schedulers:
            self._mark_awaited(pod)
            if pod.devices.uncounted and not (old and old.devices.uncounted):
                self.untold.add(pod.uid)

    def left_behind(self, node: str) -> list[DeviceClaim]:
        """For a simulation: a node's claims that are about to be deallocated, as they will be."""
        going = (key for key, stand_in in self.unused.get(node, {}).items() if stand_in.terminating)
        return [replace(self.claims.claims[key], allocation=None, reserved_for=()) for key in going]

    def moved(self, pod: Pod, node: str) -> None:
        """A pod has come to a node, has changed there, or has left it."""
        if pod.device_claims or (pod.scheduler and node in self.claims.allocated_on):
            self.outdated_nodes.add(node)
            for each in pod.device_claims:
                self.outdated_pods |= self.claims.users.get(each.claim, set())

    def with_devices(self, node: Node, in_use: Container[DeviceId] | None = None) -> Node:
        """Completing it again changes nothing. What it has had stays lost until it returns or the node reboots."""
        old = self._nodes.get(node.name)
        same_boot = old if old and old.info.get("bootID") == node.info.get("bootID") else None
        if same_boot and not has_accelerator(node.allocatable):
            node = _with_lost_plugin(node, same_boot)
        if not (self.inventory or (old and (old.sliced or old.lost_slices))):
            return node
        in_use = self.claims.charges_on(node.name).in_use if in_use is None else in_use
        listed = {name: amount for name, amount in node.allocatable if name not in node.only_sliced}
        counted = self.inventory.counted_on(node.name, in_use)
        added = {name: amount for name, amount in (+counted).items() if name not in listed}
        had = (*same_boot.only_sliced, *same_boot.lost_slices) if same_boot else ()
        return replace(
            node,
            allocatable=resources(listed | added),
            sliced=tuple(sorted(counted)),
            only_sliced=tuple(sorted(added)),
            lost_slices=tuple(sorted(set(had) - added.keys() - listed.keys())),
        )

    def corrections(self, now: int) -> Iterator[Node | Pod | Placed]:
        """What must be put in the state again. Each may outdate more, until all agree."""
        while self.outdated_nodes or self.outdated_pods:
            if self.outdated_nodes:
                yield from self._of_node(self.outdated_nodes.pop(), now)
            elif (pod := self._pods.get(self.outdated_pods.pop())) and not pod.node:
                self._mark_awaited(pod)
                if (new := self.claims.completed(pod)) != pod:
                    yield new

    def _mark_awaited(self, pod: Pod) -> None:
        for key in {each.claim for each in pod.device_claims} - self.claims.awaited:
            if pod.scheduler in self._schedulers and (claim := self.claims.claims.get(key)):
                self.claims.awaited.add(key)
                self.outdated_nodes.update([claim.allocation.node] if claim.allocation else [])

    def _of_node(self, name: str, now: int) -> Iterator[Node | Pod | Placed]:
        charges, row = self.claims.charges_on(name), self._nodes.rows.get(name)
        if node := self._nodes.get(name):
            yield self.with_devices(node, charges.in_use)
        old, new = self.unused.pop(name, {}), dict[str, Pod]()
        for key, amounts in charges.unused.items() if name else ():
            new[key] = stand_in = self.claims.stand_in(key, amounts, now)
            if key in old and (old[key].requests, old[key].terminating) == (stand_in.requests, stand_in.terminating):
                new[key] = old[key]
            else:
                yield Placed(stand_in, name)
        for key in old.keys() - new.keys():
            if self._node_pods.row_of(old[key].uid) == row:
                yield Placed(old[key], "")
        if new:
            self.unused[name] = new
        for pod in [] if row is None else self._node_pods.on(row):
            if pod.device_claims and (placed := with_needs(pod, self.claims.placed_needs(pod, name, charges))) != pod:
                yield placed if pod.node else Placed(placed, name)

    def _set_claim(self, key: str, new: DeviceClaim | None) -> None:
        claims = self.claims
        old = claims.claims.pop(key, None)
        self.deallocating.pop(key, None)
        if old and old.allocation:
            claims.allocated_on[old.allocation.node].discard(key)
            if not claims.allocated_on[old.allocation.node]:
                del claims.allocated_on[old.allocation.node]
        if new is None or (old and old.uid != new.uid):
            claims.awaited.discard(key)
        if new:
            claims.claims[key] = new
            if new.allocation:
                claims.allocated_on.setdefault(new.allocation.node, set()).add(key)
        self.outdated_nodes.update(each.allocation.node for each in (old, new) if each and each.allocation)
        self._outdate_users(key)

    def _outdate_users(self, key: str) -> None:
        for uid in self.claims.users.get(key, ()):
            self.outdated_pods.add(uid)
            if (row := self._node_pods.row_of(uid)) is not None:
                self.outdated_nodes.add(self._nodes.names[row])

    def _outdate_all(self, nodes: Iterable[str]) -> None:
        self.outdated_nodes.update(nodes, self.claims.allocated_on)
        for key in self.claims.users:
            self._outdate_users(key)


def _with_lost_plugin(node: Node, old: Node) -> Node:
    """The capacity drops to 0 too when the kubelet restarts, and five minutes after a device plugin has gone."""
    had = {name for name, _ in old.allocatable if is_accelerator(name) and name not in old.only_sliced}
    lost = had.union(old.lost_devices, node.lost_devices)
    return replace(node, lost_devices=tuple(sorted(lost))) if lost else node


def _keys(pod: Pod) -> Iterator[str]:
    for each in pod.device_claims:
        if each.claim:
            yield each.claim
        if each.template or each.plain:
            yield f"/{each.template}"
