"""A question for `explain`, as plain data, and its answer. The command and the viewer both ask through here."""

from contextlib import suppress

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from extender.kube.api.client import ApiError, Client
from extender.kube.manifests.expand import CONTROLLERS, expand, priorities_of, read_object
from extender.kube.wire import Manifest
from extender.model.errors import InputError
from extender.model.events import Object, Upserted
from extender.model.pod import Pod
from extender.model.records import VolumeClaim
from extender.report.explain import Report, explain
from extender.report.owners import Owner, find_pods
from extender.report.queue import next_to_start, positions
from extender.report.quotas import add_quota, add_quota_of_unsubmitted
from extender.report.sight import Visible, may_see
from extender.state.cluster import State

_COMPANIONS = ("PodGroup", "ResourceClaim", "ResourceClaimTemplate")
WORKLOADS = ("Pod", *CONTROLLERS)
KINDS_READ = (*WORKLOADS, *_COMPANIONS, "PersistentVolumeClaim")


class _Place(Struct):
    namespace: str = ""


class _Envelope(Struct, rename="camel"):
    api_version: str
    kind: str
    metadata: _Place


class ExplainRequest(Struct, frozen=True, kw_only=True):
    namespace: str
    target: str = ""
    """A name or `KIND/NAME`, unless there are `manifests`."""
    manifests: list[Manifest] = field(default_factory=list)
    """One workload that is not yet submitted, and the objects that come with it."""
    priorities: dict[str, int] = field(default_factory=dict)
    """For `manifests`, by PriorityClass."""
    node: str | None = None
    visible: Visible = None

    def __post_init__(self) -> None:
        msgspec.convert(self.manifests, list[_Envelope])


async def read_priorities(client: Client) -> dict[str, int]:
    with suppress(ApiError):
        return priorities_of((await client.get("/apis/scheduling.k8s.io/v1/priorityclasses"))["items"])
    return {}


def answer_explain(state: State, request: ExplainRequest, now: int) -> Report | None:
    """None if the target has no pod that waits or runs. The state stays as it is."""
    return _of_unsubmitted(state, request, now) if request.manifests else _of_existing(state, request, now)


def _of_existing(state: State, request: ExplainRequest, now: int) -> Report | None:
    _check_sight(request, request.namespace)
    owner, pods = find_pods((pod for pod in state.pods.values() if pod.namespace == request.namespace), request.target)
    if owner is None:
        return None
    lead = next_to_start(pods)
    if lead is None:
        report = explain(state, pods, pods[0].scheduler, request.node, now, request.visible)
    else:
        waiting = [lead, *(pod for pod in pods if not pod.node and pod is not lead)]
        position = positions(state, now).get(lead.uid)
        state, ours = _as_berths(state, waiting, [])
        report = explain(state, ours, lead.scheduler, request.node, now, request.visible)
        report.running = len(pods) - len(waiting)
        report.position = None if report.blocked else position
        add_quota(report, state, ours[0])
    report.workload = str(owner)
    return report


def _of_unsubmitted(state: State, request: ExplainRequest, now: int) -> Report:
    manifests = [each | {"metadata": {"namespace": request.namespace} | each["metadata"]} for each in request.manifests]
    for each in manifests:
        _check_sight(request, each["metadata"]["namespace"])
    workloads = [each for each in manifests if each["kind"] in WORKLOADS]
    if len(workloads) != 1:
        kinds = ", ".join(CONTROLLERS)
        raise InputError(f"expected one pod or workload ({kinds}), and found {len(workloads)}")
    pods, records = expand(workloads[0], request.priorities)
    if not pods:
        raise InputError("it makes no pods")
    records += filter(None, (read_object(each) for each in manifests if each["kind"] in _COMPANIONS))
    coming = _claims_to_come(state, manifests)
    pods = [_as_new(pod, coming, now) for pod in pods]
    state, ours = _as_berths(state, pods, records)
    report = explain(state, ours, pods[0].scheduler, request.node, now, request.visible)
    add_quota_of_unsubmitted(report, state, ours)
    report.submitted = False
    report.workload = str(Owner(ours[0].namespace, workloads[0]["kind"], ours[0].controller_name or ours[0].name))
    return report


def _check_sight(request: ExplainRequest, namespace: str) -> None:
    if not may_see(request.visible, namespace):
        raise InputError(f"this needs the right to list pods in namespace {namespace}, such as the role view there")


def _claims_to_come(state: State, manifests: list[Manifest]) -> set[str]:
    """The volume claims that would be made along with the workload. Where they will bind is unknown."""
    metas = (each["metadata"] for each in manifests if each["kind"] == "PersistentVolumeClaim")
    return {f"{meta['namespace']}/{meta.get('name')}" for meta in metas} - state.all(VolumeClaim).keys()


def _as_new(pod: Pod, coming: set[str], now: int) -> Pod:
    claims = tuple(name for name in pod.volume_claims if f"{pod.namespace}/{name}" not in coming)
    fresh = replace(pod, uid=f"new/{pod.uid}", created=now, volume_claims=claims, message="")
    return replace(fresh, node="", finished=False, deleted_by=None)


def _as_berths(state: State, pods: list[Pod], records: list[Object]) -> tuple[State, list[Pod]]:
    """A state in which the pods exist and ask for Berth, and the pods as it has them."""
    ours = [pod if pod.scheduler in state.schedulers else replace(pod, scheduler=state.schedulers[0]) for pod in pods]
    if news := [*records, *(pod for pod in ours if state.pods.get(pod.uid) is not pod)]:
        state = state.fork()
        for value in news:
            state.apply(Upserted(value))
    return state, [state.completed(pod) for pod in ours]
