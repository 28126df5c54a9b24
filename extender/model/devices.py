"""Devices that come through dynamic resource allocation, and what pods ask of them."""

from msgspec import Struct

from extender.model.resources import GPU, Resources

DeviceId = tuple[str, str, str]
"""Its driver, its pool and its name."""


class DeviceRule(Struct, frozen=True):
    """The devices of a class, and the extended resource that they count as."""

    device_class: str
    resource: str
    driver: str
    attributes: tuple[tuple[str, str], ...] = ()


NVIDIA = DeviceRule("gpu.nvidia.com", GPU, "gpu.nvidia.com", (("type", "gpu"),))


class DeviceClass(Struct, frozen=True):
    key: str
    resource: str = ""
    """Its `extendedResourceName`."""
    driver: str = ""
    """Empty unless its selectors plainly name one."""
    attributes: tuple[tuple[str, str], ...] = ()
    """Those that its selectors plainly require."""


class Device(Struct, frozen=True, gc=False):
    name: str
    attributes: tuple[tuple[str, str], ...] = ()
    is_tainted: bool = False
    counter_sets: tuple[str, ...] = ()
    """It shares these with the partitions of the same hardware."""


class DeviceSlice(Struct, frozen=True, kw_only=True):
    """A ResourceSlice."""

    key: str
    driver: str
    node: str
    pool: str
    generation: int = 1
    slices_in_pool: int = 1
    devices: tuple[Device, ...] = ()


class TaintRule(Struct, frozen=True):
    """A DeviceTaintRule."""

    key: str
    selects: tuple[str | None, str | None, str | None] | None
    """Parts of a `DeviceId`, with None for any. None if it keeps nobody off any device."""

    def taints(self, device: DeviceId) -> bool:
        return self.selects is not None and all(
            wanted in (None, part) for wanted, part in zip(self.selects, device, strict=True)
        )


class DeviceRequest(Struct, frozen=True):
    name: str
    classes: tuple[str, ...]
    """Several for `firstAvailable`."""
    number: int | None = 1
    """None where only the allocation will tell how many whole devices it takes."""
    is_picky: bool = False
    """Whether it has selectors or constraints, which only kube-scheduler can judge."""


class ClaimTemplate(Struct, frozen=True):
    key: str
    requests: tuple[DeviceRequest, ...]


class Allocation(Struct, frozen=True):
    node: str
    devices: tuple[tuple[str, DeviceId], ...]
    """Each with the name of its request."""


class DeviceClaim(Struct, frozen=True, kw_only=True):
    """A ResourceClaim. Requests for `adminAccess` are left out, since they take nothing from anyone."""

    key: str
    uid: str = ""
    version: str = ""
    requests: tuple[DeviceRequest, ...] = ()
    allocation: Allocation | None = None
    reserved_for: tuple[str, ...] = ()
    """The kinds of its consumers, such as `pods`."""
    generated_for: str = ""
    """If kube-scheduler made it for a plain request: the UID of that pod."""
    deleting: bool = False


class ClaimReference(Struct, frozen=True, gc=False):
    """An entry of a pod's `resourceClaims`. It has both once the claim has been made from the template."""

    claim: str = ""
    template: str = ""
    plain: DeviceRequest | None = None
    """Instead of those: a container's request that names a class, for which kube-scheduler makes the claim."""


class DeviceNeeds(Struct, frozen=True, kw_only=True, cache_hash=True):
    """What the state makes of a pod's claims."""

    added: Resources = ()
    """The part of its requests that comes from them."""
    node: str = ""
    """Where another pod already uses one of them."""
    shared: Resources = ()
    """The devices of such claims, which count for that pod."""
    uncounted: tuple[str, ...] = ()
    """The resources of which it may take any number."""
    is_picky: bool = False
    problem: str = ""
    """Why it must wait."""


NO_NEEDS = DeviceNeeds()
DeviceObject = DeviceClass | DeviceSlice | TaintRule | ClaimTemplate | DeviceClaim
