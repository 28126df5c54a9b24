"""Which gang a pod belongs to, by Berth's marks or another tool's."""

from collections.abc import Mapping
from functools import lru_cache

from extender.kube.wire import Metadata
from extender.model.annotations import Annotations
from extender.model.errors import InputError, within
from extender.model.gang import ALL, Membership, gang_key, parse_size
from extender.model.names import GANG_SIZE
from extender.model.pod import Controller

_GANG = "berth.dev/gang"
_COSCHEDULING = "scheduling.x-k8s.io/pod-group"
_VOLCANO = "scheduling.k8s.io/group-name"
_KUEUE = "kueue.x-k8s.io/pod-group-name"
_KUEUE_SIZE = "kueue.x-k8s.io/pod-group-total-count"
_KUEUE_FAST = "kueue.x-k8s.io/pod-group-fast-admission"
JOBSET = "jobset.sigs.k8s.io/"
LWS = "leaderworkerset.sigs.k8s.io/"
_LONGEST_NAME = 253
"""An annotation may have 256 KiB, and the name is shown in everyone's queue."""

_membership = lru_cache(maxsize=4096)(Membership)


def comes_singly(annotations: Mapping[str, str]) -> bool:
    """Whether Kueue admits the pod's group by its first pod, as it does a StatefulSet."""
    return annotations.get(_KUEUE_FAST) == "true"


def read_membership(
    meta: Metadata, labels: Mapping[str, str], controller: Controller | None, own: Annotations
) -> Membership | None:
    annotations = meta.annotations or {}
    is_kueues = _KUEUE_SIZE in annotations and not comes_singly(annotations)
    if not (own.gang_size or _COSCHEDULING in labels or _VOLCANO in annotations or is_kueues):
        return None
    marks = {**annotations, **labels}
    name, identity = _name(meta, marks, controller)
    key = gang_key(meta.namespace, name, identity)
    name = name[:_LONGEST_NAME]
    is_plain = controller is not None and identity == controller.uid
    try:
        size = _size(marks, controller, own, is_named=bool(identity))
    except InputError as error:
        return _membership(key, name, error=str(error))
    return _membership(key, name, size, labels.get(_COSCHEDULING, ""), annotations.get(_VOLCANO, ""), is_plain)


def _name(meta: Metadata, marks: Mapping[str, str], controller: Controller | None) -> tuple[str, str]:
    """The name to show, and what tells this gang from others."""
    for key in (_GANG, _COSCHEDULING, _VOLCANO, _KUEUE):
        if marks.get(key):
            return marks[key], marks[key]
    if run := marks.get(JOBSET + "jobset-uid"):
        return marks.get(JOBSET + "jobset-name", run), f"{run}/{marks.get(JOBSET + 'restart-attempt', '0')}"
    if group := marks.get(LWS + "group-key"):
        return f"{marks.get(LWS + 'name', 'group')}-{marks.get(LWS + 'group-index', group)}", group
    return (controller.name, controller.uid) if controller else (meta.name, "")


def _size(marks: Mapping[str, str], controller: Controller | None, own: Annotations, *, is_named: bool) -> int:
    if not is_named:
        raise InputError(f"annotation {GANG_SIZE!r}: a pod with no controller needs the label {_GANG}")
    if own.gang_size == ALL and LWS + "size" in marks:
        return _read(marks, LWS + "size")
    if own.gang_size == ALL and (not controller or controller.kind != "Job" or JOBSET + "jobset-uid" in marks):
        raise InputError(f"annotation {GANG_SIZE!r}: only a plain Job or a LeaderWorkerSet gives 'all'; state a number")
    return own.gang_size or (_read(marks, _KUEUE_SIZE) if _KUEUE_SIZE in marks else 0)


def _read(marks: Mapping[str, str], key: str) -> int:
    with within(f"annotation {key!r}"):
        return parse_size(marks[key])
