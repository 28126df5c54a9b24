"""Alibaba's openb lists of nodes and pods, as CSV. A pod asks for whole GPUs, whatever its `gpu_milli`."""

import csv
import io
import random
import re

from msgspec.structs import replace

from extender.model.errors import InputError, quoted, within
from extender.model.node import Node
from extender.model.pod import ANYWHERE, NodeRequirements, Pod
from extender.model.resources import CPU, GPU, MEMORY, PODS, Resources, resources
from extender.model.selectors import HOSTNAME, Labels, Requirement
from extender.simulate.numbers import whole_number
from extender.simulate.trace import STATED, Submission, Trace

_HEADER = re.compile(r"^.*?([,;\t]) *\"?cpu_milli\b|^ *\"?cpu_milli\"? *([,;\t])", re.IGNORECASE | re.MULTILINE)
_PODS_PER_NODE = 110

Row = dict[str, str]


def read_openb(text: str, trace: Trace) -> None:
    header = _HEADER.search(text)
    if not header:
        raise InputError("no line has the column cpu_milli; expected an openb list of nodes or pods")
    skipped = text.count("\n", 0, header.start())
    reader = csv.reader(io.StringIO(text[header.start() :]), delimiter=header[1] or header[2], skipinitialspace=True)
    columns: list[str] = []
    names: set[str] = set()
    try:
        for cells in reader:
            with within(f"line {skipped + reader.line_num}"):
                if not columns:
                    columns = [cell.strip().lower() for cell in cells]
                elif any(map(str.strip, cells)):
                    _add(_row(columns, cells), trace, names)
    except csv.Error as error:
        raise InputError(f"line {skipped + reader.line_num}: {error}") from None


def _row(columns: list[str], cells: list[str]) -> Row:
    if len(cells) < len(columns) - columns.count("") or any(map(str.strip, cells[len(columns) :])):
        raise InputError(f"it has {len(cells)} fields, and the header has {len(columns)}")
    return dict(zip(columns, map(str.strip, cells), strict=False))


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
    left = sum(dict(each.allocatable).get(GPU, 0) for each in trace.objects if isinstance(each, Node))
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
