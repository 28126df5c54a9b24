"""Synthetic traces in which users compete for the cluster."""

from random import Random

from msgspec.structs import replace

from extender.model.annotations import Annotations
from extender.model.gang import Membership
from extender.model.node import Node
from extender.model.pod import Controller, Pod
from extender.model.resources import GPU, PODS, resources
from extender.simulate.trace import Submission, Trace

HOUR, DAY = 3600, 86400
NODES, GPUS_PER_NODE = 16, 8
GPUS = NODES * GPUS_PER_NODE
SIZES = (1, 1, 2, 4, 8, 16)
"""In GPUs. A job larger than a node is a gang."""
BACKLOG_SPAN = 14 * DAY
DEPTHS = {"flood": 6.0, "small": 0.6, "large": 0.6}
"""Each backlog, as a share of what the cluster can run in `BACKLOG_SPAN`."""
USERS, BURSTS_SPAN, BURSTS_LOAD, LARGEST_BURST = 40, 14 * DAY, 1.1, 50


def _cluster() -> Trace:
    room = resources({GPU: GPUS_PER_NODE, PODS: 110})
    return Trace([Node(name=f"n{number:02}", allocatable=room) for number in range(NODES)])


def _job(number: int, user: str, time: int, gpus: int, run_time: int, stated: int) -> Submission:
    name, members = f"job{number:06}", max(gpus // GPUS_PER_NODE, 1)
    pod = Pod(
        uid=name,
        name=name,
        requests=resources({GPU: gpus // members, PODS: 1}),
        annotations=Annotations(duration=stated),
        controller=Controller("Job", user, name),
        gang=Membership(f"default/berth-gang-{name}", name, members) if members > 1 else None,
    )
    return Submission(name, time, pod, run_time, members, user)


def backlogs(seed: int) -> Trace:
    """The flood comes a minute before the others, so it fills the cluster and its jobs are the oldest."""
    random, trace = Random(seed), _cluster()
    for team, depth in DEPTHS.items():
        left = depth * GPUS * BACKLOG_SPAN
        while left > 0:
            gpus, run_time = random.choice(SIZES), random.randint(HOUR, DAY)
            stated = round(run_time * random.uniform(1, 2))
            time = 0 if team == "flood" else 60
            trace.submissions.append(_job(len(trace.submissions), team, time, gpus, run_time, stated))
            left -= gpus * run_time
    return trace


def bursts(seed: int) -> Trace:
    """Users submit arrays at random times, the nth 1/n as often as the first, until the cluster is overloaded."""
    random, trace = Random(seed), _cluster()
    usual_runs = [random.lognormvariate(9, 1) for _ in range(USERS)]
    left = BURSTS_LOAD * GPUS * BURSTS_SPAN
    while left > 0:
        [user] = random.choices(range(USERS), [1 / rank for rank in range(1, USERS + 1)])
        time, gpus = random.randrange(BURSTS_SPAN), random.choice((*SIZES, 32))
        for _ in range(min(int(random.paretovariate(1)), LARGEST_BURST)):
            run_time = min(round(usual_runs[user] * random.lognormvariate(0, 0.7)) + 1, DAY)
            stated = round(run_time * random.uniform(1, 3))
            trace.submissions.append(_job(len(trace.submissions), f"user{user}", time, gpus, run_time, stated))
            left -= gpus * run_time
    return trace


def hastened(trace: Trace, jobs: int, gaps: float) -> Trace:
    """Its first jobs, with the times between them multiplied by `gaps`."""
    first = sorted(trace.submissions, key=lambda job: job.time)[:jobs]
    return Trace(trace.objects, [replace(job, time=round(job.time * gaps)) for job in first], trace.origin)
