"""Standard Workload Format. A job is a gang, with a pod for each processor, that states the time requested."""

import re

from extender.model.annotations import Annotations
from extender.model.errors import InputError, within
from extender.model.gang import MAX_SIZE, Membership
from extender.model.node import Node
from extender.model.pod import Controller, Pod
from extender.model.resources import CPU, PODS, resources
from extender.simulate.numbers import whole_number
from extender.simulate.trace import Submission, Trace

MAX_NODES = 100_000
_FIELDS = 18
_SIZE = re.compile(r";\s*Max(Procs|Nodes)\s*:\s*([0-9]{1,9})\s*$", re.IGNORECASE)
_ONE_PROCESSOR = resources({CPU: 1000, PODS: 1})


def read_swf(text: str, trace: Trace) -> None:
    """The file's own processors become nodes only if the trace has none."""
    sizes: dict[str, int] = {}
    jobs: dict[str, Submission] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if size := _SIZE.match(line):
            sizes[size[1].lower()] = int(size[2])
        elif line and not line.startswith(";"):
            with within(f"line {number}"):
                if (job := _job(line.split())) is None:
                    trace.leave_out(line.split()[0], "jobs that never ran")
                elif jobs.setdefault(job.id, job) is not job:
                    raise InputError(f"job {job.id} comes twice")
    if not jobs:
        raise InputError("the file holds no job that ran")
    trace.submissions += jobs.values()
    if trace.nodes:
        trace.notes.append("The SWF jobs run on the given nodes, as one pod of 1 CPU for each processor.")
        return
    nodes = sizes.get("procs") or sizes.get("nodes") or max(job.count for job in jobs.values())
    if nodes > MAX_NODES:
        raise InputError(f"{nodes} processors are more than the limit of {MAX_NODES}")
    trace.objects += [Node(name=f"node-{i:05}", allocatable=_ONE_PROCESSOR) for i in range(nodes)]


def _job(fields: list[str]) -> Submission | None:
    """None for one that was cancelled before it ran. The format writes -1 for what is unknown."""
    if len(fields) != _FIELDS:
        raise InputError(f"a job has {_FIELDS} fields, separated by spaces, and this has {len(fields)}")

    def field(place: int, what: str, least: int = -1) -> int:
        return whole_number(fields[place - 1], f"field {place}, {what},", least=least)

    name, submitted, ran = str(field(1, "the job number", 0)), field(2, "the submit time", 0), field(4, "the run time")
    size, stated = field(8, "the processors requested"), field(9, "the time requested")
    size = size if size > 0 else field(5, "the processors allocated")
    if ran < 0 or size <= 0:
        return None
    if size > MAX_SIZE:
        raise InputError(f"{size} processors are more than a gang's limit of {MAX_SIZE}")
    user = field(12, "the user")
    pod = Pod(
        uid=name,
        name=name.zfill(11),
        controller=Controller("Job", f"user{user}", name),
        requests=_ONE_PROCESSOR,
        annotations=Annotations(duration=stated if stated > 0 else None),
        gang=Membership(f"default/berth-gang-{name}", name, size),
    )
    return Submission(name, submitted, pod, ran, size, f"user{user}" if user >= 0 else "unknown")
