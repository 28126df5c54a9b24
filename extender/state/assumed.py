"""The pods that count on a node before the watch shows them bound there."""

from dataclasses import dataclass

from extender.model.pod import Pod


@dataclass(slots=True)
class AssumedPod:
    """A pod on its way to a node."""

    pod: Pod
    node: str
    at: int
    steered: bool
    nominated: bool = False
    """Whether Berth's nomination is in place, or on its way."""
    is_turn: bool = False
    cleared: int = 0
    """How often kube-scheduler has cleared that nomination."""
    bind_sent: bool = False
    duration: int | None = None
    """What its Team gives it. The binding records that."""

    def see_nomination(self, before: str, after: str) -> None:
        """Take note of two versions of its `status.nominatedNodeName`."""
        if self.nominated and before == self.node != after:
            self.nominated = False
            self.cleared += 1
