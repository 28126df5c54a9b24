"""Sound manifests, records and questions to the viewer. With any one value changed, each must be read or refused."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from extender.kube.decode.usage import RecordName, read_record
from extender.kube.manifests.expand import read_object
from extender.kube.manifests.files import parse_manifests
from extender.model.errors import InputError
from extender.model.usage import StoredUsage
from extender.questions.bookings import EditVerdict, RunVerdicts, SlotChoices, Starts
from extender.questions.waiting import Explain, ListQueue
from extender.report.usage import totals_until, usage_rows
from extender.sandbox.objects import node
from extender.simulate.manifests import read_objects, submit_pods
from extender.simulate.trace import Trace
from tests.builders import cluster

NOW = 1_800_000_000
GPU = "nvidia.com/gpu"


def made(version, kind, name, spec, **metadata):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def ours(kind, spec, name="b"):
    return made("berth.dev/v1alpha1", kind, name, spec)


SELECTOR = {"matchLabels": {"k": "v"}, "matchExpressions": [{"key": "j", "operator": "NotIn", "values": ["w"]}]}
REACH = {"nodeSelector": SELECTOR, "tolerations": [{"key": "t", "operator": "Exists"}]}
TEMPLATE = {
    "slots": [{"count": 1, "requests": {GPU: 8}, **REACH}],
    "owners": SELECTOR,
    "topology": "k",
    "duration": "1h",
    "releaseAfter": "5m",
    "sharedWith": {"matchLabels": {"k": "v"}},
}
BOOKING = ours("Reservation", TEMPLATE | {"start": "2027-01-15T09:00:00Z"})
SERIES = {"schedule": "0 9 * * *", "timeZone": "UTC", "ahead": 1, "until": "2027-01-17T00:00:00Z", "template": TEMPLATE}
TERM = {"topologyKey": "k", "labelSelector": {"matchLabels": {"k": "v"}}}
POD = {
    "metadata": {
        "labels": {"k": "v"},
        "annotations": {"berth.dev/duration": "2h", "berth.dev/booking": "default/b", "berth.dev/gang-size": "1"},
    },
    "spec": {
        "schedulerName": "berth",
        "priority": 1,
        "activeDeadlineSeconds": 9000,
        "terminationGracePeriodSeconds": 30,
        "containers": [{"name": "c", "resources": {"requests": {"cpu": "1"}}, "ports": [{"hostPort": 80}]}],
        "volumes": [{"name": "v", "emptyDir": {}}],
        "resourceClaims": [{"name": "r", "resourceClaimTemplateName": "t"}],
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}},
        "topologySpreadConstraints": [TERM | {"maxSkew": 1, "minDomains": 1, "whenUnsatisfiable": "DoNotSchedule"}],
    },
}
JOB = made("batch/v1", "Job", "j", {"parallelism": 1, "completions": 1, "template": POD}, namespace="default")
DEVICES = {"devices": {"requests": [{"name": "r", "exactly": {"deviceClassName": "gpu.nvidia.com", "count": 1}}]}}
CLAIM = made("resource.k8s.io/v1", "ResourceClaimTemplate", "t", {"spec": DEVICES})
NODE = node("a", gpus=8)
NODE["metadata"].setdefault("labels", {})["k"] = "v"
SLICE = {
    "driver": "gpu.nvidia.com",
    "nodeName": "a",
    "pool": {"name": "a", "generation": 1, "resourceSliceCount": 1},
    "devices": [{"name": "d", "attributes": {"type": {"string": "gpu"}}}],
}
SURROUNDINGS = [
    NODE,
    made("resource.k8s.io/v1", "ResourceSlice", "s", SLICE),
    made("resource.k8s.io/v1", "DeviceClass", "gpu.nvidia.com", {"selectors": [{"cel": {"expression": "true"}}]}),
    ours("Team", {"weight": 1, "limits": [{"resources": {GPU: 64}}], "bookings": {"maxHours": {GPU: 99}}}, "default"),
]
POLICY = {
    "holds": {"limit": 4, "after": "1m"},
    "topology": ["k"],
    "fairShare": {"halfLife": "7d", "maxWait": "1d"},
    "devices": [{"class": "x", "resource": "a/gpu", "attributes": {"type": "gpu"}}],
}
MANIFESTS = [
    *SURROUNDINGS,
    CLAIM,
    {"apiVersion": "v1", "kind": "List", "items": [JOB]},
    BOOKING,
    ours("CronReservation", SERIES, "series"),
    ours("PlacementPolicy", POLICY, "default"),
    made("kubeflow.org/v1", "TFJob", "tf", {"tfReplicaSpecs": {"Worker": {"replicas": 1, "template": {"spec": {}}}}}),
]

_OWNER = {"kind": "Job", "name": "j", "uid": "j", "controller": True}
_SENT = {"name": "p", "uid": "p", "creationTimestamp": "2027-01-15T07:00:00Z", "ownerReferences": [_OWNER]}
_OWN = {"namespace": "default", "pods": [POD | {"metadata": POD["metadata"] | _SENT}]}
_GRANTED = {
    "phase": "Booked",
    "start": "2027-01-15T09:00:00Z",
    "end": "2027-01-15T10:00:00Z",
    "placements": [{"slot": 0, "node": "a", "count": 1}],
    "granted": {"slots": [{"count": 1, "requests": {GPU: 4}}]},
}
_UNSUBMITTED = {"namespace": "default", "manifests": [JOB, CLAIM], "priorities": {"": 1}, "node": "a"}
QUESTIONS = [
    (SlotChoices, {"resource": GPU, "reach": REACH, "gpus": 4, "size": 2}),
    (Starts, {"choices": [BOOKING], "most": 1}),
    (RunVerdicts, {"namespace": "default", "name": "n", "spec": SERIES, "starts": [NOW + 3600]}),
    (EditVerdict, {"changed": BOOKING | {"status": _GRANTED}}),
    (ListQueue, {"namespace": "default", "own": _OWN}),
    (Explain, {"request": _UNSUBMITTED, "own": {"namespace": "default", "pods": []}}),
]
_WHOSE = {"namespace": "default", "team": "default", "resource": GPU}
_TOTAL = _WHOSE | {"until": "2027-01-15T07:00:00Z", "seconds": {"used": 1.0}, "rates": {"used": 1.0}}
RECORD = {"metadata": {"resourceVersion": "1"}, "spec": {"written": "2027-01-15T07:00:00Z", "totals": [_TOTAL]}}
STATE = cluster(*map(read_object, [*SURROUNDINGS, CLAIM]))


def places(document):
    """The path to each value in it."""
    parts = (
        document.items() if isinstance(document, dict) else enumerate(document) if isinstance(document, list) else ()
    )
    return [path for key, part in parts for path in [(key,), *((key, *rest) for rest in places(part))]]


def put(document, path, value):
    if not path:
        return value
    copy = document.copy()
    copy[path[0]] = put(document[path[0]], path[1:], value)
    return copy


def load(manifest):
    """As `berth simulate` does."""
    manifests = parse_manifests(msgspec.json.encode(manifest).decode(), is_json=True)
    trace = Trace()
    submit_pods(read_objects([(Path("file"), each) for each in manifests], trace), trace, NOW)
    return cluster(*trace.objects)


def ask(kind, question):
    """As the viewer does."""
    try:
        return msgspec.json.encode(msgspec.json.decode(msgspec.json.encode(question), type=kind).answer(STATE, NOW))
    except msgspec.DecodeError as error:
        raise InputError(str(error)) from None


def add_up(record):
    """As `berth usage` does."""
    lines = read_record(RecordName(NOW - NOW % 86400, 0), msgspec.json.encode(record)).lines
    return usage_rows(totals_until(NOW, StoredUsage(lines), STATE), 0, NOW, by_namespace=True)


DOCUMENTS = {
    **{manifest["kind"]: (load, manifest) for manifest in MANIFESTS},
    **{kind.__name__: (partial(ask, kind), question) for kind, question in QUESTIONS},
    "UsageRecord": (add_up, RECORD),
}
"""Each with what reads it."""
ODD_VALUES = [None, "", "x/\n", -1, 0, 2**31, 2**63, 1.5, 1e308, True, [], [1], {}, {"": ""}]


def try_changed(name, path, value):
    read, document = DOCUMENTS[name]
    with suppress(InputError):
        read(put(document, path, value))
