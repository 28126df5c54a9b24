"""Which namespaces count as one team."""

from collections import defaultdict
from collections.abc import Mapping

from extender.model.names import HOME_NAMESPACE
from extender.model.records import Namespace
from extender.model.selectors import Selector, matches
from extender.model.team import DEFAULT_TEAM, NO_SETTINGS, Team, Tenant
from extender.model.times import FOREVER


class Tenants:
    """A namespace goes to the oldest Team that names it, else to the oldest that selects it, else to `default`."""

    def __init__(self, teams: Mapping[str, Team], namespaces: Mapping[str, Namespace]) -> None:
        self._teams, self._namespaces = teams, namespaces
        self._home = ""
        self.version = 0
        """Changes with any Team or namespace."""
        self._by_namespace: dict[str, Tenant] | None = None
        self._labelled: dict[tuple[str, str], list[str]] | None = None

    @property
    def home(self) -> str:
        """Berth's own namespace. The scheduler sets it, and anyone else learns it from the status of `default`."""
        default = self._teams.get(DEFAULT_TEAM)
        return self._home or (default.home if default else "") or HOME_NAMESPACE

    @home.setter
    def home(self, namespace: str) -> None:
        self._home = namespace
        self.outdate()

    def __bool__(self) -> bool:
        """With no Team, nothing is limited, charged or ranked."""
        return bool(self._teams)

    @property
    def since(self) -> int:
        """When the oldest Team was created."""
        return min((team.created for team in self._teams.values()), default=FOREVER)

    def outdate(self) -> None:
        self.version += 1
        self._by_namespace = None
        self._labelled = None

    def of(self, namespace: str) -> Tenant:
        known = self._known()
        if namespace not in known:
            return self._by_itself(namespace, self._fallback(namespace))
        return known[namespace]

    def all(self) -> list[Tenant]:
        """Of the namespaces that exist, or that a Team names."""
        return list({tenant.name: tenant for tenant in self._known().values()}.values())

    def lost_by(self, team: Team) -> dict[str, str]:
        """The namespaces that it wants and another has, each with that Team."""
        wanted = {namespace: self.of(namespace).team for namespace in self._wanted_by(team)}
        return {namespace: winner for namespace, winner in wanted.items() if winner != team.name}

    def is_unsure_of(self, namespace: str) -> bool:
        """Whether a Team may select a namespace whose labels the watch has yet to show."""
        return namespace not in self._namespaces and any(
            team.spec and team.spec.namespace_selector is not None for team in self._teams.values()
        )

    def _known(self) -> dict[str, Tenant]:
        if self._by_namespace is None:
            self._by_namespace = self._share_out()
        return self._by_namespace

    def _share_out(self) -> dict[str, Tenant]:
        oldest_first = sorted(self._teams.values(), key=lambda team: (team.created, team.name))
        owners: dict[str, Team | None] = {}
        for team in oldest_first:
            for namespace in team.spec.namespaces if team.spec else ():
                owners.setdefault(namespace, team)
        for team in oldest_first:
            for namespace in self._wanted_by(team):
                owners.setdefault(namespace, team)
        for namespace in self._namespaces:
            owners.setdefault(namespace, self._fallback(namespace))

        found: dict[str, Tenant] = {}
        members: defaultdict[str, list[str]] = defaultdict(list)
        for namespace, owner in sorted(owners.items()):
            if owner and owner.name != DEFAULT_TEAM:
                members[owner.name].append(namespace)
            else:
                found[namespace] = self._by_itself(namespace, owner)
        for name, namespaces in members.items():
            found |= dict.fromkeys(
                namespaces, Tenant(name, tuple(namespaces), self._teams[name].spec or NO_SETTINGS, name)
            )
        return found

    def _wanted_by(self, team: Team) -> list[str]:
        if team.spec is None:
            return []
        selector = team.spec.namespace_selector
        if selector is None or team.name == DEFAULT_TEAM:
            return list(team.spec.namespaces)
        selected = (name for name in self._candidates(selector) if matches(selector, self._namespaces[name].labels))
        return [*team.spec.namespaces, *selected]

    def _candidates(self, selector: Selector) -> list[str]:
        """Every Team is matched again whenever any namespace changes, so each looks only where it must."""
        narrow = next((each for each in selector if each.operator == "In"), None)
        if narrow is None:
            return list(self._namespaces)
        if self._labelled is None:
            self._labelled = {}
            for name, namespace in self._namespaces.items():
                for label in namespace.labels.items():
                    self._labelled.setdefault(label, []).append(name)
        return [name for value in narrow.values for name in self._labelled.get((narrow.key, value), ())]

    def _fallback(self, namespace: str) -> Team | None:
        return None if namespace in ("kube-system", self.home) else self._teams.get(DEFAULT_TEAM)

    def _by_itself(self, namespace: str, team: Team | None) -> Tenant:
        """It has its namespace's name, unless that is another Team's."""
        name = f"{DEFAULT_TEAM}/{namespace}" if namespace in self._teams and namespace != DEFAULT_TEAM else namespace
        return Tenant(name, (namespace,), team.spec, team.name) if team and team.spec else Tenant(name, (namespace,))
