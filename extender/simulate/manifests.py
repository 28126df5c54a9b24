"""Dumps and manifests, as a trace."""

from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec.structs import replace

from extender.kube.manifests.expand import (
    CONTROLLERS,
    describe,
    expand,
    expand_replicas,
    priorities_of,
    read_object,
    replica_specs,
    with_names,
)
from extender.kube.wire import Manifest
from extender.model.cron import CronReservation
from extender.model.devices import ClaimReference, ClaimTemplate, DeviceClaim
from extender.model.errors import InputError, within
from extender.model.events import Object
from extender.model.maintenance import Progress, Window
from extender.model.names import SCHEDULER_NAME
from extender.model.pod import Pod
from extender.model.records import VolumeClaim
from extender.model.reservation import Kind, Reservation, ReservationStatus
from extender.model.team import Team
from extender.simulate.trace import Submission, Trace

_ONLY_READ = ("DaemonSet", "JobSet", "LeaderWorkerSet")
"""Workloads that placement reads, but whose pods cannot be made here."""


def read_objects(manifests: list[tuple[Path, Manifest]], trace: Trace) -> list[Pod]:
    """Adds all but the pods to the trace, and gives those."""
    named = with_names([each for _, each in manifests])
    priorities = priorities_of([each for each in named if each["kind"] == "PriorityClass"])
    has_pods = any(each["kind"] == "Pod" for each in named)
    pods: list[Pod] = []
    for (path, _), manifest in zip(manifests, named, strict=True):
        with within(str(path)):
            # A dumped workload's pods are in the dump too.
            is_dumped = has_pods and "uid" in manifest["metadata"] and manifest["kind"] != "Pod"
            if not is_dumped and (manifest["kind"] in ("Pod", *CONTROLLERS) or replica_specs(manifest)):
                pods += _pods_of(manifest, priorities, trace)
            else:
                _add_object(manifest, trace, is_dumped=is_dumped)
    return pods


def _pods_of(manifest: Manifest, priorities: Mapping[str, int], trace: Trace) -> list[Pod]:
    if replica_specs(manifest):
        pods = expand_replicas(manifest, priorities)
        trace.notes.append(
            f"{describe(manifest)} is replayed as its {len(pods)} pods, with nothing that its operator adds."
        )
        return pods
    pods, records = expand(manifest, priorities)
    trace.objects += records
    if manifest["kind"] == "CronJob":
        trace.leave_out(_path(manifest), "all but one run of a CronJob")
    elif manifest["kind"] == "Job" and manifest["spec"].get("completions", 0) > len(pods):
        trace.leave_out(_path(manifest), "a Job's completions beyond its parallelism")
    return pods


def _add_object(manifest: Manifest, trace: Trace, *, is_dumped: bool) -> None:
    kind, value = manifest["kind"], read_valid(manifest)
    if isinstance(value, Reservation) and value.kind is not Kind.BOOKING:
        trace.leave_out(_path(manifest), "holds and gang plans, which are made afresh")
    elif isinstance(value, Reservation | Window) and value.error:
        trace.leave_out(_path(manifest), f"an invalid {kind} ({value.error})")
    elif value:
        trace.objects += _afresh(value)
        if kind in _ONLY_READ and not is_dumped:
            trace.leave_out(_path(manifest), f"the pods of a {kind}; give a dump that has them")
    elif kind != "PriorityClass" and not (is_dumped and (kind in CONTROLLERS or replica_specs(manifest))):
        trace.leave_out(_path(manifest), f"{kind} of {manifest['apiVersion']}, which the simulator does not read")


def _path(manifest: Manifest) -> str:
    meta = manifest["metadata"]
    return f"{meta['namespace']}/{meta['name']}" if meta.get("namespace") else str(meta["name"])


def submit_pods(pods: list[Pod], trace: Trace, now: int) -> None:
    """All at the trace's origin. `now` is that, if nothing in the files has a time."""
    claims = {each.key: each for each in trace.objects if isinstance(each, VolumeClaim)}
    templates = {each.key for each in trace.objects if isinstance(each, ClaimTemplate)}
    live: dict[str, Pod] = {}
    for pod in pods:
        if pod.finished or pod.terminating:
            trace.leave_out(pod.path, "pods that have finished or are terminating")
            continue
        if pod.path in live:
            trace.leave_out(pod.path, "the earlier of two pods with one name")
        live[pod.path] = _provisioned(pod, claims, templates)
    if not trace.submissions:
        trace.origin = max((pod.created for pod in live.values()), default=0) or now
    for pod in sorted(live.values(), key=lambda pod: pod.created):
        if pod.is_daemon and pod.node:
            trace.objects.append(pod)
        else:
            fresh = replace(pod, scheduler=SCHEDULER_NAME, node="", nominated="", gated=False, unschedulable_since=None)
            trace.submissions.append(Submission(pod.path, trace.origin, fresh))


def read_valid(manifest: Manifest) -> Object | None:
    """A cluster would go on without an invalid Team, but a simulation without it would mislead."""
    value = read_object(manifest)
    if isinstance(value, Team) and value.error:
        raise InputError(f"{describe(manifest)}: {value.error}")
    return value


def _provisioned(pod: Pod, claims: Mapping[str, VolumeClaim], templates: Collection[str]) -> Pod:
    """A claim that is not bound is taken to get its volume. One is missing only if the files hold others."""
    known = {name: claims.get(f"{pod.namespace}/{name}") for name in pod.volume_claims if claims}
    # A claim that was made from a template is made afresh, if the files have the template.
    device_claims = tuple(
        ClaimReference(template=each.template) if each.template in templates else each for each in pod.device_claims
    )
    return replace(
        pod,
        device_claims=device_claims,
        volume_claims=tuple(name for name, claim in known.items() if claim is None or claim.volume),
    )


def _afresh(value: Object) -> list[Object]:
    """Nothing that Berth decided is kept. With nobody to finish a node, a window only keeps pods away."""
    if isinstance(value, CronReservation) and value.spec is None:
        raise InputError(f"CronReservation {value.name}: {value.error}")
    if isinstance(value, Reservation):
        return [replace(value, status=ReservationStatus())]
    if isinstance(value, DeviceClaim):
        return [] if value.generated_for else [replace(value, allocation=None, reserved_for=())]
    return [replace(value, drain=None, progress=Progress())] if isinstance(value, Window) else [value]
