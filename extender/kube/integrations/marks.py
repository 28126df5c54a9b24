"""Other tools' marks on a pod, beside those that name its gang."""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from msgspec.structs import replace

from extender.kube.integrations.gangs import JOBSET, LWS, comes_singly
from extender.kube.wire import Metadata
from extender.model.errors import InputError
from extender.model.gang import parse_size
from extender.model.marks import NO_MARKS, Marks

_ROLE = "volcano.sh/task-spec"
_JOBSET_ALPHA = "alpha." + JOBSET
_INDEXES = (
    LWS + "worker-index",  # first, since a leader's index in its StatefulSet is that of its group
    "batch.kubernetes.io/job-completion-index",
    "apps.kubernetes.io/pod-index",
    "training.kubeflow.org/replica-index",
    "kueue.x-k8s.io/pod-group-pod-index",
)
_MOST_DIGITS = 10


def read_index(labels: Mapping[str, str], annotations: Mapping[str, str]) -> str:
    for key in _INDEXES:
        text = labels.get(key) or annotations.get(key)
        if text and text.isascii() and text.isdigit() and len(text) <= _MOST_DIGITS:
            return str(int(text))
    return ""


def read_marks(
    meta: Metadata, labels: Mapping[str, str], native_group: str, unhonoured: tuple[str, ...], *, is_member: bool
) -> Marks:
    annotations = meta.annotations or {}
    if not (is_member or native_group or unhonoured or comes_singly(annotations)):
        return NO_MARKS
    stated = {**annotations, **labels}
    marks = Marks(
        native_group=native_group and f"{meta.namespace}/{native_group}",
        role=stated.get(_ROLE, ""),
        comes_singly=comes_singly(annotations),
        unhonoured=unhonoured,
    )
    return _shared(_with_set(marks, meta.namespace, stated, is_first=read_index(labels, annotations) == "0"))


def _with_set(marks: Marks, namespace: str, stated: Mapping[str, str], *, is_first: bool) -> Marks:
    if name := stated.get(JOBSET + "jobset-name"):
        is_exclusive = _JOBSET_ALPHA + "exclusive-topology" in stated and _JOBSET_ALPHA + "node-selector" not in stated
        return replace(
            marks,
            job_set=f"{namespace}/{name}",
            part=stated.get(JOBSET + "replicatedjob-name", ""),
            is_leader=is_first and is_exclusive,
            is_exclusive=is_exclusive,
        )
    if group := stated.get(LWS + "group-key"):
        with suppress(InputError):
            return replace(
                marks,
                leader_worker_set=f"{namespace}/{stated.get(LWS + 'name', '')}",
                part=group,
                workers=parse_size(stated.get(LWS + "size", "")) - 1,
                is_leader=is_first,
                is_exclusive=LWS + "exclusive-topology" in stated,
            )
    return marks


@lru_cache(maxsize=4096)
def _shared(marks: Marks) -> Marks:
    return marks
