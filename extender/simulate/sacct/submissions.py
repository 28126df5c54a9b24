"""Slurm's jobs as pods, its users as namespaces and its accounts as Teams."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count

from extender.model.annotations import Annotations
from extender.model.constraints import DISTINCT_HOSTS
from extender.model.errors import InputError
from extender.model.gang import MAX_SIZE, Membership
from extender.model.pod import Controller, Pod
from extender.model.resources import CPU, MEMORY, PODS, Resources, resources
from extender.model.team import DEFAULT_TEAM
from extender.simulate.sacct.columns import COMMAND
from extender.simulate.sacct.jobs import Export, Job
from extender.simulate.sacct.nodes import Cluster
from extender.simulate.sacct.values import Allocation
from extender.simulate.trace import Submission, Trace, kubernetes_name

_WITHOUT = {
    "User": "each account counts as one user",
    "Account": "each user counts as a team",
    "Partition": "a job may run on any node",
    "AllocTRES": "no job asks for a GPU",
}


def submit_jobs(export: Export, trace: Trace, partition_label: str) -> None:
    if trace.submissions:
        raise InputError("sacct's times are dates, and those of SWF and openb are not; simulate each by itself")
    cluster = Cluster(trace.nodes, partition_label)
    if cluster.has_gpus and "AllocTRES" in export.missing:
        raise InputError(f"sacct's header has no column AllocTRES, which gives the GPUs; export it with: {COMMAND}")
    jobs = sorted(export.jobs.values(), key=lambda job: (job.eligible, job.submitted, _in_order(job.id), job.start))
    cluster.check_partitions({job.partition for job in jobs} - {""})
    namespaces = _namespaces(jobs, trace)
    last = max(job.start + (job.run_time or 0) for job in jobs)
    jobs = [job._replace(run_time=last - job.start) if job.run_time is None else job for job in _runs_apart(jobs)]

    # The components of a heterogeneous job, 7+0 and 7+1, start together.
    wholes: defaultdict[tuple[str, int], list[Job]] = defaultdict(list)
    for job in jobs:
        wholes[job.id.partition("+")[0], job.start].append(job)
    for whole in wholes.values():
        namespace = namespaces[whole[0].user, whole[0].account]
        trace.submissions += _submissions(whole, len(trace.submissions), namespace, cluster)
    trace.origin = min(job.submitted for job in jobs)
    for reason, names in export.left_out.items():
        for name in sorted(names, key=_in_order):
            trace.leave_out(name, reason)
    for job in jobs:
        for name in job.allocation.others:
            trace.leave_out(job.id, f"the {name} of jobs that are replayed without it")
    trace.notes += _notes(jobs, export, cluster)


def _in_order(name: str) -> list[str]:
    """So that 8_2 comes before 8_10."""
    return [part.zfill(12) for part in name.split("_")]


def _runs_apart(jobs: list[Job]) -> Iterator[Job]:
    """The second run of a requeued job 8 is `8#2`."""
    runs: Counter[str] = Counter()
    for job in jobs:
        runs[job.id] += 1
        yield job._replace(id=f"{job.id}#{runs[job.id]}") if runs[job.id] > 1 else job


def _submissions(whole: list[Job], place: int, namespace: str, cluster: Cluster) -> Iterator[Submission]:
    """One pod to each node of the job. `place` breaks ties between jobs of one second, as Slurm's ids do."""
    name, size = whole[0].id, sum(job.allocation.nodes for job in whole)
    time = max(job.eligible for job in whole)
    needs = [cluster.requirements(job.partition, job.allocation.gpu_types) for job in whole]
    fault = next((fault for _, fault in needs if fault), "")
    if size > MAX_SIZE:
        fault = f"it has more nodes than a gang's limit of {MAX_SIZE}"
    for number, (job, (requirements, _)) in enumerate(zip(whole, needs, strict=True), start=place):
        nodes, run_time = job.allocation.nodes, job.run_time or 0
        gpus, spare = divmod(job.allocation.gpus, nodes)
        # Slurm lets a job overrun while it is killed. Berth would evict it for that, and count the eviction.
        duration = max(job.limit, run_time) if job.limit else None
        pod = Pod(
            uid=job.id,
            name=f"{number:011}",
            controller=Controller("Job", f"job{job.id}", job.id),
            requests=_requests(job.allocation, cluster.gpu, gpus),
            node_requirements=requirements,
            annotations=Annotations(duration=duration, constraints=(DISTINCT_HOSTS,) if nodes > 1 else ()),
            gang=Membership(f"default/berth-gang-{place:011}", name, size) if size > 1 else None,
        )
        larger = () if fault else (_requests(job.allocation, cluster.gpu, gpus + 1),) * spare
        yield Submission(job.id, time, pod, run_time, nodes, namespace, larger, job.start, fault)


def _requests(allocation: Allocation, gpu: str, gpus: int) -> Resources:
    nodes = allocation.nodes
    return resources({CPU: allocation.cpus * 1000 // nodes, MEMORY: allocation.memory // nodes, gpu: gpus, PODS: 1})


def _namespaces(jobs: list[Job], trace: Trace) -> dict[tuple[str, str], str]:
    """By user and account. A namespace has one Team, so a user has a further one for each further account."""
    namespaces: dict[tuple[str, str], str] = {}
    users, taken, further = set[str](), set[str](), list[str]()
    for (user, account), _ in Counter((job.user, job.account) for job in jobs).most_common():
        wanted = kubernetes_name(f"{user}-{account}" if user in users else user or account)
        name = next(each for n in count(1) if (each := f"{wanted}-{n}" if n > 1 else wanted) not in taken)
        if user in users:
            further.append(name)
        if user:
            users.add(user)
        taken.add(name)
        namespaces[user, account] = name
        # A Team named default would count each of its users alone.
        team = f"{account}-account" if account == DEFAULT_TEAM else account or name
        trace.accounts.setdefault(team, []).append(name)
    if further:
        trace.notes.append(f"Users of several accounts have further namespaces: {', '.join(sorted(further))}.")
    return namespaces


def _notes(jobs: list[Job], export: Export, cluster: Cluster) -> Iterator[str]:
    if export.missing:
        effects = "; ".join(
            f"with no column {name}, {text}" for name, text in _WITHOUT.items() if name in export.missing
        )
        yield f"In sacct's output, {effects}. This gives them all: {COMMAND}"
    for gpu_type in sorted({each for job in jobs for each in job.allocation.gpu_types}):
        if products := cluster.products(gpu_type):
            yield f"The GPU type {gpu_type} is taken to be {' or '.join(products)}."
    if cluster.has_gpus and not any(job.allocation.gpus for job in jobs):
        yield "No job has a GPU. sacct shows them only if AccountingStorageTRES has gres/gpu."
    counts = {
        "Jobs that were still running, and are replayed for as long as they had run": sum(
            job.is_running for job in jobs
        ),
        "Jobs with no time limit, which state no duration unless their Team gives one": sum(
            not job.limit for job in jobs
        ),
        "Jobs that arrive when they became Eligible, with both waits counted from then": sum(
            job.eligible > job.submitted for job in jobs
        ),
    }
    yield from (f"{text}: {number}." for text, number in counts.items() if number)
