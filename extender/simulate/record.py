"""What happened in one replay."""

from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass(slots=True)
class Start:
    time: int
    run_time: int
    nodes: list[str] = field(default_factory=list)


class Sample(NamedTuple):
    """The cluster from one event until the next."""

    time: int
    allocation: float
    idle_gpus: int


@dataclass
class Record:
    policy: str
    starts: dict[str, Start]
    """By job."""
    samples: list[Sample] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    """By job: why it never started, unless it only found no room."""
    evicted: dict[str, int] = field(default_factory=dict)
    """By UID: when the pod was gone."""
    gpus: list[str] = field(default_factory=list)
    """The names of the nodes' accelerators. Empty if no job asks for any, and CPUs are then measured."""
