"""PlacementPolicy."""

from enum import StrEnum

from msgspec import Struct

from extender.model.balance import Balance
from extender.model.constraints import Constraint
from extender.model.devices import DeviceRule
from extender.model.gang import Level

DEFAULT = "default"


class OrderKey(StrEnum):
    CPU = "CPU"
    MEMORY = "Memory"
    DISK = "Disk"
    REVOCABLE_CPU = "RevocableCPU"
    BIN_PACK = "BinPack"
    SPREAD = "Spread"
    FRAGMENTATION = "Fragmentation"
    RANDOM = "Random"


class Backfill(StrEnum):
    SHORTEST = "Shortest"
    OLDEST = "Oldest"


class Evictions(StrEnum):
    ALLOWED = "Allowed"
    REPORTED = "Reported"


class HoldRules(Struct, frozen=True, kw_only=True):
    after: int = 120
    limit: int = 4
    patience: int = 3600
    backfill: Backfill = Backfill.SHORTEST


class FairShare(Struct, frozen=True, kw_only=True):
    half_life: int = 7 * 86400
    max_wait: int = 86400


class Rules(Struct, frozen=True, kw_only=True, cache_hash=True):
    """A policy's spec."""

    constraints: tuple[Constraint, ...] = ()
    balance: tuple[Balance, ...] = ()
    order: tuple[OrderKey, ...] = (OrderKey.FRAGMENTATION, OrderKey.BIN_PACK)
    revocable_resource: str = "kubernetes.io/batch-cpu"
    log2_limit: bool = False
    advise: bool = False
    maintenance_horizon: int = 3 * 86400
    holds: HoldRules = HoldRules()
    fair_share: FairShare = FairShare()
    topology: tuple[Level, ...] = ()
    """All soft."""
    evictions: Evictions = Evictions.ALLOWED
    devices: tuple[DeviceRule, ...] = ()


DEFAULT_RULES = Rules()


class Policy(Struct, frozen=True, kw_only=True):
    name: str
    uid: str = ""
    rules: Rules | None = DEFAULT_RULES
    """The rules in force: the spec or, while that is invalid, the last valid one."""
    error: str = ""
    is_helm_hook: bool = False

    @property
    def key(self) -> str:
        return self.name
