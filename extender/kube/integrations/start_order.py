"""The order in which a JobSet or a LeaderWorkerSet makes its pods, from the wire."""

from collections import Counter

from msgspec import field

from extender.kube.wire import Metadata, Wire
from extender.model.records import JobSet, LeaderWorkerSet, Stage


class _LeaderWorkerSetSpec(Wire):
    startup_policy: str = ""


class WireLeaderWorkerSet(Wire):
    metadata: Metadata
    spec: _LeaderWorkerSetSpec = field(default_factory=_LeaderWorkerSetSpec)


def read_leader_worker_set(wire: WireLeaderWorkerSet) -> LeaderWorkerSet:
    return LeaderWorkerSet(wire.metadata.path, waits_for_leader=wire.spec.startup_policy == "LeaderReady")


class _JobSpec(Wire):
    parallelism: int = 1
    completions: int | None = None


class _JobTemplate(Wire):
    spec: _JobSpec = field(default_factory=_JobSpec)


class _Dependency(Wire):
    name: str = ""
    status: str = ""


class _ReplicatedJob(Wire):
    name: str = ""
    replicas: int = 1
    template: _JobTemplate = field(default_factory=_JobTemplate)
    depends_on: list[_Dependency] | None = None

    @property
    def pods(self) -> int:
        spec = self.template.spec
        return self.replicas * min(spec.parallelism, spec.completions or spec.parallelism)

    @property
    def awaited(self) -> str:
        return ",".join(sorted(f"{each.name}={each.status}" for each in self.depends_on or ()))


class _StartupPolicy(Wire):
    startup_policy_order: str = ""


class _JobSetSpec(Wire):
    replicated_jobs: list[_ReplicatedJob] | None = None
    startup_policy: _StartupPolicy | None = None


class WireJobSet(Wire):
    metadata: Metadata
    spec: _JobSetSpec = field(default_factory=_JobSetSpec)


def read_job_set(wire: WireJobSet) -> JobSet:
    jobs, policy = wire.spec.replicated_jobs or [], wire.spec.startup_policy
    is_in_order = policy is not None and policy.startup_policy_order == "InOrder"
    stage_of = {job.name: job.name if is_in_order else job.awaited for job in jobs}
    pods: Counter[str] = Counter()
    for job in jobs:
        pods[stage_of[job.name]] += job.pods
    stages = {name: Stage(stage, pods[stage]) for name, stage in stage_of.items()}
    return JobSet(wire.metadata.path, stages if len(pods) > 1 else {})
