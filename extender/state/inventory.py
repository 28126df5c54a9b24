"""Which devices each node offers through ResourceSlices, and as which resources they count."""

from collections import Counter, defaultdict
from collections.abc import Container

from msgspec.structs import replace

from extender.model.devices import NVIDIA, Device, DeviceClass, DeviceId, DeviceRule, DeviceSlice, TaintRule

_PoolKey = tuple[str, str]


class Inventory:
    """Each change gives the nodes whose devices it may have changed."""

    def __init__(self) -> None:
        self._slices: dict[str, DeviceSlice] = {}
        self._in_pool: dict[_PoolKey, dict[str, DeviceSlice]] = {}
        self._complete: dict[_PoolKey, tuple[DeviceSlice, ...]] = {}
        """The newest complete generation. It is kept while a newer one is being written over it."""
        self._pools_on: dict[str, set[_PoolKey]] = {}
        self._classes: dict[str, DeviceClass] = {}
        self._taints: dict[str, TaintRule] = {}
        self._stated: tuple[DeviceRule, ...] = ()
        self.rules: dict[str, DeviceRule] = {NVIDIA.device_class: NVIDIA}
        """By class."""
        self.served_plainly: frozenset[str] = frozenset()
        """The resources for which kube-scheduler makes a claim from a plain request."""

    def __bool__(self) -> bool:
        return bool(self._slices)

    def set_slice(self, key: str, new: DeviceSlice | None) -> set[str]:
        old, nodes = self._slices.pop(key, None), set[str]()
        if old:
            del self._in_pool[old.driver, old.pool][key]
        if new:
            self._slices[key] = self._in_pool.setdefault((new.driver, new.pool), {})[key] = new
        for pool in {(each.driver, each.pool) for each in (old, new) if each}:
            nodes |= self._read_pool(pool)
        return nodes

    def set_class(self, key: str, new: DeviceClass | None) -> set[str]:
        self._classes.pop(key, None)
        if new:
            self._classes[key] = new
        self.served_plainly = frozenset(each.resource for each in self._classes.values())
        return self.set_rules(self._stated)

    def set_taint(self, key: str, new: TaintRule | None) -> set[str]:
        old = self._taints.pop(key, None)
        if new:
            self._taints[key] = new
        return set() if old == new else set(self._pools_on)

    def set_rules(self, stated: tuple[DeviceRule, ...]) -> set[str]:
        """The policy's. A class's `extendedResourceName` wins, since kube-scheduler serves that name."""
        self._stated, old = stated, self.rules
        self.rules = {rule.device_class: rule for rule in (NVIDIA, *stated)}
        for name, each in self._classes.items():
            if each.resource:
                rule = self.rules.get(name) or DeviceRule(name, "", each.driver or name, each.attributes)
                self.rules[name] = replace(rule, resource=each.resource)
        return set() if old == self.rules else set(self._pools_on)

    def may_reach(self, device_class: str) -> set[str]:
        """The resources of which a class may take devices. One that plainly names another driver takes none."""
        known = self._classes.get(device_class) or DeviceClass(device_class)
        driver = self.rules[device_class].driver if device_class in self.rules else known.driver
        return {rule.resource for rule in self.rules.values() if driver in ("", rule.driver)}

    def counted_on(self, node: str, in_use: Container[DeviceId]) -> Counter[str]:
        """A tainted device counts only while it is in use, since its pod counts too."""
        total: Counter[str] = Counter()
        for pool in self._pools_on.get(node, ()):
            for device in (device for each in self._complete[pool] if each.node == node for device in each.devices):
                identity = (*pool, device.name)
                is_tainted = device.is_tainted or any(rule.taints(identity) for rule in self._taints.values())
                for resource in self._resources_of(pool[0], device):
                    total[resource] += not is_tainted or identity in in_use
        return total

    def taken_by(self, identity: DeviceId, device_class: str) -> dict[DeviceId, set[str]]:
        """The counted devices that nobody else can have while this one is allocated, each with its resources."""
        driver, pool = identity[0], identity[:2]
        devices = [device for each in self._complete.get(pool, ()) for device in each.devices]
        device = next((each for each in devices if each.name == identity[2]), None)
        if device is None:  # its slice has been withdrawn
            return {identity: {self.rules[device_class].resource}} if device_class in self.rules else {}
        if counts_as := self._resources_of(driver, device):
            return {identity: counts_as}
        wholes = (each for each in devices if not set(each.counter_sets).isdisjoint(device.counter_sets))
        return {(*pool, each.name): counts_as for each in wholes if (counts_as := self._resources_of(driver, each))}

    def _resources_of(self, driver: str, device: Device) -> set[str]:
        return {
            rule.resource
            for rule in self.rules.values()
            if rule.driver == driver and all(attribute in device.attributes for attribute in rule.attributes)
        }

    def _read_pool(self, pool: _PoolKey) -> set[str]:
        old, slices = self._complete.pop(pool, ()), list(self._in_pool[pool].values())
        by_generation: defaultdict[int, list[DeviceSlice]] = defaultdict(list)
        for each in slices:
            by_generation[each.generation].append(each)
        complete = [tuple(each) for each in by_generation.values() if len(each) == each[0].slices_in_pool]
        if old and old[0].generation < max(by_generation, default=0):
            complete.append(old)
        new = max(complete, key=lambda each: each[0].generation, default=())
        if not slices:
            del self._in_pool[pool]
        for node in {each.node for each in old}:
            self._pools_on[node].discard(pool)
            if not self._pools_on[node]:
                del self._pools_on[node]
        if new:
            self._complete[pool] = new
        for each in new:
            self._pools_on.setdefault(each.node, set()).add(pool)
        return {each.node for each in (*old, *new)}
