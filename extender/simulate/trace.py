"""What a simulation replays."""

from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from extender.model.events import Object
from extender.model.pod import Pod
from extender.model.times import FOREVER


class Submission(Struct, frozen=True):
    """One job of a trace, or one pod."""

    id: str
    time: int
    pod: Pod
    run_time: int = FOREVER
    """How long it really runs, whatever it states."""
    count: int = 1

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
