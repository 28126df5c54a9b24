"""What a simulation replays."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from extender.model.events import Object
from extender.model.pod import Pod
from extender.model.records import Namespace
from extender.model.selectors import NO_LABELS, Labels
from extender.model.team import Team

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

    @property
    def namespace(self) -> str:
        return self.user or self.pod.namespace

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
        return [replace(pod, uid=f"{pod.uid}-{i}", name=f"{pod.name}-{i}") for i in range(self.count)]


@dataclass
class Trace:
    objects: list[Object] = field(default_factory=list)
    """What is there from the start."""
    submissions: list[Submission] = field(default_factory=list)
    origin: int = 0
    """The time that the trace's own seconds count from."""

    @property
    def teams(self) -> dict[str, Team]:
        """Of two with one name, the later counts."""
        return {each.key: each for each in self.objects if isinstance(each, Team)}

    def namespaces(self) -> dict[str, Namespace]:
        """Those of the files and those of the jobs, with the label that the API server gives to each."""
        labels = dict.fromkeys((each.namespace for each in self.submissions), NO_LABELS)
        labels |= {each.key: each.labels for each in self.objects if isinstance(each, Namespace)}
        return {name: Namespace(name, Labels({**own, _NAME_LABEL: name})) for name, own in labels.items()}

    def with_objects(self, objects: Iterable[Object]) -> "Trace":
        return Trace([*self.objects, *objects], self.submissions, self.origin)

    def without_teams(self) -> "Trace":
        return Trace([each for each in self.objects if not isinstance(each, Team)], self.submissions, self.origin)
