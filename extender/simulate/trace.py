"""What a simulation replays."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from dataclasses import replace as changed

from msgspec import Struct
from msgspec.structs import replace

from extender.model.events import Object
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.records import Namespace
from extender.model.resources import Resources, has_accelerator
from extender.model.selectors import NO_LABELS, Labels
from extender.model.team import DEFAULT_TEAM, Team
from extender.state.tenants import Tenants

_NAME_LABEL = "kubernetes.io/metadata.name"
STATED = -1
"""As a run time: whatever the pod states, or its Team gives it."""


class Submission(Struct, frozen=True):
    """One job of a trace, or one pod."""

    id: str
    time: int
    pod: Pod
    run_time: int = STATED
    """How long it really runs, whatever it states."""
    count: int = 1
    user: str = ""
    """The namespace of a trace's user. Namespaces break ties in the queue, so it moves there only if a Team exists."""
    larger: tuple[Resources, ...] = ()
    """The requests of its first pods, where the job does not divide evenly."""
    recorded_start: int | None = None
    fault: str = ""
    """Why no node could take it, if its reader can tell. It is then counted, but never submitted."""

    @property
    def namespace(self) -> str:
        return self.user or self.pod.namespace

    @property
    def wants_gpus(self) -> bool:
        return any(map(has_accelerator, (self.pod.requests, *self.larger[:1])))

    def in_its_namespace(self) -> "Submission":
        if not self.user:
            return self
        gang = self.pod.gang
        if gang:
            gang = replace(gang, key=self.user + gang.key.removeprefix(self.pod.namespace))
        return replace(self, pod=replace(self.pod, namespace=self.user, gang=gang))

    def pods(self) -> list[Pod]:
        """Made only when they are submitted, since a long trace has very many."""
        pod = replace(self.pod, created=self.time)
        if self.count == 1:
            return [pod]
        pods = [replace(pod, uid=f"{pod.uid}-{i}", name=f"{pod.name}-{i}") for i in range(self.count)]
        for i, requests in enumerate(self.larger):
            pods[i] = replace(pods[i], requests=requests)
        return pods


@dataclass
class Trace:
    objects: list[Object] = field(default_factory=list)
    """What is there from the start."""
    submissions: list[Submission] = field(default_factory=list)
    origin: int = 0
    """The time that the trace's own seconds count from."""
    accounts: dict[str, list[str]] = field(default_factory=dict)
    """The namespaces of each Slurm account's users."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """By reason: what the files hold that is not replayed."""
    notes: list[str] = field(default_factory=list)
    """Where the replay departs from the files, or had to choose how to read them."""

    @property
    def nodes(self) -> list[Node]:
        return [each for each in self.objects if isinstance(each, Node)]

    @property
    def teams(self) -> dict[str, Team]:
        """Of two with one name, the later counts.

        An account is the Team of its name, or else a new one. It brings the users that no other Team wants.
        """
        written = {each.key: each for each in self.objects if isinstance(each, Team)}
        if not self.accounts:
            return written
        tenants, teams = Tenants(written, self.namespaces()), dict(written)
        for account, users in self.accounts.items():
            team = teams.get(account) or written.get(kubernetes_name(account)) or Team(name=account)
            unclaimed = [user for user in users if tenants.of(user).team in ("", DEFAULT_TEAM)]
            if spec := teams.get(team.key, team).spec:
                teams[team.key] = replace(team, spec=replace(spec, namespaces=(*spec.namespaces, *unclaimed)))
        return teams

    def namespaces(self) -> dict[str, Namespace]:
        """Those of the files and those of the jobs, with the label that the API server gives to each."""
        labels = dict.fromkeys((each.namespace for each in self.submissions), NO_LABELS)
        labels |= {each.key: each.labels for each in self.objects if isinstance(each, Namespace)}
        return {name: Namespace(name, Labels({**own, _NAME_LABEL: name})) for name, own in labels.items()}

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(name)

    def with_objects(self, objects: Iterable[Object]) -> "Trace":
        return changed(self, objects=[*self.objects, *objects])

    def without_teams(self) -> "Trace":
        return changed(self, objects=[each for each in self.objects if not isinstance(each, Team)], accounts={})


def kubernetes_name(name: str) -> str:
    """As a namespace could be called: `Ann_Lee` is `ann-lee`."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower())[:63].strip("-") or "unknown"
