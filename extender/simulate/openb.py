"""Alibaba's openb lists of nodes and pods, as CSV. A pod asks for whole GPUs, whatever its `gpu_milli`."""

import random
import re

from msgspec.structs import replace

from extender.model.errors import InputError, quoted, within
from extender.model.node import Node
from extender.model.pod import ANYWHERE, NodeRequirements, Pod
from extender.model.resources import CPU, GPU, MEMORY, PODS, Resources, resources
from extender.model.selectors import HOSTNAME, Labels, Requirement
from extender.simulate.numbers import whole_number
from extender.simulate.table import Row, read_rows
from extender.simulate.trace import STATED, Submission, Trace

_HEADER = re.compile(r"^.*?([,;\t]) *\"?cpu_milli\b|^ *\"?cpu_milli\"? *([,;\t])", re.IGNORECASE | re.MULTILINE)
_PODS_PER_NODE = 110


def read_openb(text: str, trace: Trace) -> None:
    header = _HEADER.search(text)
    if not header:
        raise InputError("no line has the column cpu_milli; expected an openb list of nodes or pods, or sacct's header")
    names: set[str] = set()
    for line, row in read_rows(text, header.start(), header[1] or header[2]):
        with within(f"line {line}"):
            _add(row, trace, names)


def _add(row: Row, trace: Trace, names: set[str]) -> None:
    name = row.get("sn") or row.get("name")
    if not name or name in names:
        raise InputError(f"{quoted(name)} comes twice" if name else "it has no name, or for a node no sn")
    if name.lower().rstrip(":") in ("total", "totals", "sum", "grand total"):
        raise InputError(f"{quoted(name)} looks like a row of totals; remove it")
    names.add(name)
    if "sn" in row:
        labels = Labels({HOSTNAME: name, "model": row.get("model", "")})
        trace.objects.append(Node(name=name, allocatable=_resources(row, "gpu", _PODS_PER_NODE), labels=labels))
        return
    models = tuple(sorted({model.strip() for model in row.get("gpu_spec", "").split("|")} - {""}))
    node_requirements = NodeRequirements(affinity=((Requirement("model", "In", models),),)) if models else ANYWHERE
    pod = Pod(uid=name, name=name, requests=_resources(row, "num_gpu", 1), node_requirements=node_requirements)
    created, run_time = _number(row, "creation_time") if "creation_time" in row else 0, STATED
    if row.get("deletion_time"):
        began = _number(row, "scheduled_time") if row.get("scheduled_time") else created
        run_time = max(_number(row, "deletion_time") - began, 0)
    trace.submissions.append(Submission(name, created, pod, run_time))


def _resources(row: Row, gpus: str, pods: int) -> Resources:
    return resources(
        {CPU: _number(row, "cpu_milli"), MEMORY: _number(row, "memory_mib") << 20, GPU: _number(row, gpus), PODS: pods}
    )


def _number(row: Row, column: str) -> int:
    if column not in row:
        raise InputError(f"the header has no column {column}")
    return whole_number(row[column], column)


def fill(trace: Trace, seed: int) -> list[Submission]:
    """Pods drawn at random, with replacement, until they ask for as many GPUs as the nodes have. None ends."""
    if any(each.recorded_start is not None for each in trace.submissions):
        raise InputError("--fill draws single pods with no times, so it cannot take sacct's jobs; leave it out")
    left = sum(dict(each.allocatable).get(GPU, 0) for each in trace.nodes)
    sizes = [dict(each.pod.requests).get(GPU, 0) for each in trace.submissions]
    smallest = min(filter(None, sizes), default=0)
    if not smallest or not left:
        raise InputError("--fill needs nodes that have GPUs and pods that ask for them")
    rng, drawn = random.Random(seed), list[Submission]()
    while left >= smallest:
        index = rng.randrange(len(sizes))
        if sizes[index] <= left:
            left -= sizes[index]
            original, name = trace.submissions[index], f"{trace.submissions[index].id}-{len(drawn)}"
            drawn.append(Submission(name, trace.origin, replace(original.pod, uid=name, name=name)))
    return drawn
