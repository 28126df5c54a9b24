"""Teams: namespaces with a weight and limits."""

from msgspec import Struct
from msgspec.structs import replace

from extender.model.resources import Resources, format_resources
from extender.model.selectors import Selector, format_selector
from extender.model.times import FOREVER

DEFAULT_TEAM = "default"
MAX_LIMITS = 16


class Limit(Struct, frozen=True):
    amounts: tuple[tuple[str, int], ...]
    """By resource. Unlike in requests, a zero counts."""
    pool: Selector = ()
    """The nodes that it covers."""

    def describe(self, resource: str) -> str:
        amount = format_resources(((resource, dict(self.amounts)[resource]),))[resource]
        return f"{amount} {resource}" + (f" on {format_selector(self.pool)}" if self.pool else "")


class BookingLimits(Struct, frozen=True, kw_only=True):
    max_duration: int = FOREVER
    max_ahead: int = FOREVER
    max_hours: tuple[tuple[str, int], ...] = ()
    """By resource, in its own units times hours."""
    release_after: int = FOREVER


class TeamSpec(Struct, frozen=True, kw_only=True):
    namespaces: tuple[str, ...] = ()
    namespace_selector: Selector | None = None
    weight: float = 1
    limits: tuple[Limit, ...] = ()
    default_duration: int = FOREVER
    """Never longer than `max_duration`."""
    max_duration: int = FOREVER
    bookings: BookingLimits = BookingLimits()


NO_SETTINGS = TeamSpec()


class Team(Struct, frozen=True, kw_only=True):
    """The custom resource."""

    name: str
    uid: str = ""
    created: int = 0
    spec: TeamSpec | None = NO_SETTINGS
    """The spec in force: while the written one is invalid, the last valid one."""
    error: str = ""
    generation: int = 0
    last_valid: bytes = b"null"
    """The spec in force as it was written, in JSON."""
    last_valid_generation: int = 0
    home: str = ""
    """Berth's own namespace, which the status of `default` records."""

    def after(self, last: "Team | None") -> "Team":
        """The stored last valid spec can lag behind a valid edit that was quickly followed by an invalid one."""
        if not (self.error and last and last.spec and last.uid == self.uid):
            return self
        if last.last_valid_generation < self.last_valid_generation:
            return self
        return replace(
            self, spec=last.spec, last_valid=last.last_valid, last_valid_generation=last.last_valid_generation
        )

    @property
    def key(self) -> str:
        return self.name


class Tenant(Struct, frozen=True):
    """Who is limited, charged and ranked as one: a Team's namespaces, or one namespace that counts by itself."""

    name: str
    namespaces: tuple[str, ...]
    spec: TeamSpec = NO_SETTINGS
    team: str = ""
    """The Team whose settings it has, if any."""


class LimitHold(Struct, frozen=True):
    """A part of a team's limits that is kept for one waiting workload, against the team's younger work."""

    first: str
    """The UID of its first pod."""
    seniority: tuple[int, int, str]
    amounts: tuple[tuple[Limit, Resources], ...]
    start: int | None
    """0 if the limits have room for it now. None where work in its way states no end, or it allows no backfill."""
    run_time: int
    due: int | None = None
    """The first start that it was known to have."""


class Rival(Struct, frozen=True):
    """Waiting workloads that are alike, to which a worse-placed team's pods give way."""

    pods: tuple[str, ...]
    """The UID of the first pod of each, oldest first."""
    total: Resources = ()
    """For a gang: what all its members ask for."""
