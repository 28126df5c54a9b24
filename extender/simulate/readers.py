"""From files to a trace."""

from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec.structs import replace

from extender.kube.manifests.expand import CONTROLLERS, describe, expand, priorities_of, read_object
from extender.kube.manifests.files import read_manifests, read_text
from extender.kube.wire import Manifest
from extender.model.cron import CronReservation
from extender.model.devices import ClaimReference, ClaimTemplate, DeviceClaim
from extender.model.errors import InputError, within
from extender.model.events import Object
from extender.model.maintenance import Progress, Window
from extender.model.names import SCHEDULER_NAME
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.records import VolumeClaim
from extender.model.reservation import Kind, Reservation, ReservationStatus
from extender.model.team import Team
from extender.simulate.openb import read_openb
from extender.simulate.swf import read_swf
from extender.simulate.trace import Submission, Trace

_TRACES = {".swf": read_swf, ".csv": read_openb, ".tsv": read_openb}


def read_trace(paths: list[Path], now: int) -> Trace:
    """`now` is the start, for manifests that carry no time of their own."""
    trace, manifests = Trace(), list[tuple[Path, Manifest]]()
    for path in paths:
        if reader := _TRACES.get(path.suffix.lower()):
            text = read_text(path)
            with within(str(path)):
                reader(text, trace)
        else:
            manifests += [(path, manifest) for manifest in read_manifests(path)]
    _add_manifests(manifests, trace, now)
    if not any(isinstance(each, Node) for each in trace.objects):
        raise InputError(f"the files hold {len(trace.submissions)} pods and no node; add a file of nodes")
    return trace


def _add_manifests(manifests: list[tuple[Path, Manifest]], trace: Trace, now: int) -> None:
    priorities = priorities_of([each for _, each in manifests if each["kind"] == "PriorityClass"])
    has_pods = any(each["kind"] == "Pod" for _, each in manifests)
    pods: list[Pod] = []
    for path, manifest in manifests:
        with within(str(path)):
            # A dumped workload's pods are in the dump too.
            if manifest["kind"] == "Pod" or (
                manifest["kind"] in CONTROLLERS and not (has_pods and "uid" in manifest["metadata"])
            ):
                made, records = expand(manifest, priorities)
                pods += made
                trace.objects += records
            elif value := read_valid(manifest):
                trace.objects += _afresh(value)
    claims = {each.key: each for each in trace.objects if isinstance(each, VolumeClaim)}
    templates = {each.key for each in trace.objects if isinstance(each, ClaimTemplate)}
    pods = [_provisioned(pod, claims, templates) for pod in pods if not pod.finished and not pod.terminating]
    if not trace.submissions:
        trace.origin = max((pod.created for pod in pods), default=0) or now
    for pod in sorted(pods, key=lambda pod: pod.created):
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
        return [replace(value, status=ReservationStatus())] if value.kind is Kind.BOOKING else []
    if isinstance(value, DeviceClaim):
        return [] if value.generated_for else [replace(value, allocation=None, reserved_for=())]
    return [replace(value, drain=None, progress=Progress())] if isinstance(value, Window) else [value]
