"""MaintenanceWindows, from the wire and back."""

import re
from typing import Any

from msgspec import field

from extender.kube.wire import LabelSelector, Metadata, Wire, read_time
from extender.model.errors import InputError, quoted, within
from extender.model.maintenance import LEAD_TIME, Drain, Progress, Turn, TurnState, Window, WindowPhase
from extender.model.resources import resources
from extender.model.times import FOREVER, parse_duration, parse_time


class _Drain(Wire):
    max_unavailable: int | str = 1
    job_wait: int | str = Drain().job_wait
    paused: bool = False


class _Spec(Wire):
    node_selector: LabelSelector = field(default_factory=LabelSelector)
    start: str | None = None
    duration: int | str | None = None
    lead_time: int | str = LEAD_TIME
    drain: _Drain | None = None


class _Turn(Wire):
    name: str
    state: TurnState
    blocked_by: tuple[str, ...] = ()
    message: str = ""
    since: str | None = None
    boot_id: str = field(name="bootID", default="")
    accelerators: dict[str, int] = field(default_factory=dict)

    def read(self) -> Turn:
        since, had = read_time(self.since), resources(self.accelerators)
        return Turn(self.name, self.state, self.blocked_by, self.message, since, self.boot_id, had)


class _Status(Wire):
    phase: WindowPhase | None = None
    nodes: tuple[_Turn, ...] = ()
    message: str = ""
    observed_generation: int = 0


class WireWindow(Wire):
    metadata: Metadata
    spec: _Spec
    status: _Status = field(default_factory=_Status)


def read_window(wire: WireWindow) -> Window:
    meta, spec, status = wire.metadata, wire.spec, wire.status
    created = read_time(meta.creation_timestamp) or 0
    fields: dict[str, Any] = {"selector": spec.node_selector.read()}
    try:
        if not fields["selector"]:
            raise InputError("spec.nodeSelector: it must select nodes by at least one label")
        with within("spec.start"):
            fields["start"] = parse_time(spec.start) if spec.start else created
        with within("spec.duration"):
            fields["duration"] = FOREVER if spec.duration is None else parse_duration(str(spec.duration))
        with within("spec.leadTime"):
            fields["lead_time"] = parse_duration(str(spec.lead_time), allow_zero=True)
        fields["drain"] = _read_drain(spec.drain) if spec.drain else None
    except InputError as error:
        fields["error"] = str(error)
    turns = tuple(turn.read() for turn in status.nodes)
    progress = Progress(phase=status.phase, turns=turns, message=status.message, generation=status.observed_generation)
    return Window(
        name=meta.name, uid=meta.uid, created=created, generation=meta.generation, progress=progress, **fields
    )


def _read_drain(drain: _Drain) -> Drain:
    most = re.fullmatch(r"0*([1-9][0-9]{0,5})(%?)", str(drain.max_unavailable).strip())
    if not most or (most[2] and int(most[1]) > 100):
        written = quoted(str(drain.max_unavailable))
        raise InputError(f"spec.drain.maxUnavailable: {written} is not a number above zero, or from 1% to 100%")
    with within("spec.drain.jobWait"):
        job_wait = parse_duration(str(drain.job_wait), allow_zero=True)
    return Drain(max_unavailable=int(most[1]), in_percent=bool(most[2]), job_wait=job_wait, paused=drain.paused)
