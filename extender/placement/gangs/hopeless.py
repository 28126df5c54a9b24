"""Whether a gang could not start even on empty nodes, and why."""

from msgspec.structs import replace

from extender.model.actions import Pause
from extender.model.gang import MAX_SHAPES
from extender.model.pod import Pod
from extender.model.selectors import Toleration
from extender.placement.filters.static import static_filters
from extender.placement.fit.chunks import Chunk, has_too_many_shapes
from extender.placement.fit.pod_sets import FitProblem, Wishes
from extender.placement.fit.rule_search import RuleBoard
from extender.placement.framework import PodContext, Verdict
from extender.placement.queries.caches import WorkloadCache, on_nodes, on_records
from extender.placement.queries.pod_rules import RuleCounts
from extender.placement.queries.volumes import volume_problem
from extender.placement.queries.workload import Workload
from extender.placement.steps import Steps, unless_outdated
from extender.state.cluster import State

_CAUSES: WorkloadCache[str] = WorkloadCache()
_PASSING_TAINTS = tuple(
    Toleration(f"node.kubernetes.io/{name}", "Exists") for name in ("unschedulable", "not-ready", "unreachable")
)
_NEVER = "can never start on the present nodes:"


def why_hopeless(state: State, workload: Workload, now: int) -> Steps[str]:
    """What follows the gang's name in a message. Empty if it may start some day, or if that is not known."""
    inputs = workload, on_nodes(state), on_records(state)
    if (known := _CAUSES.find(state, workload.key, inputs)) is not None:
        return known
    cause = yield from unless_outdated(state, _diagnose(state, workload, now), lambda: True)
    if cause is not None:
        _CAUSES.put(state, workload.key, inputs, cause)
    return cause or ""


def _diagnose(state: State, workload: Workload, now: int) -> Steps[str]:
    if has_too_many_shapes(state, workload):
        return f"can never start: its members have more shapes than the limit of {MAX_SHAPES}"
    for pod in workload.members:
        if lack := volume_problem(state, pod) or pod.devices.problem.removeprefix("its "):
            return f"cannot start: member {pod.name}'s {lack}"
    problem = yield from FitProblem.build(state, workload, now, _even_if_cordoned)
    return (yield from _on_empty_nodes(state, problem))


def _even_if_cordoned(context: PodContext) -> Verdict:
    return static_filters(context._replace(pod=_tolerant(context.pod)))


def _tolerant(pod: Pod) -> Pod:
    tolerations = (*pod.node_requirements.tolerations, *_PASSING_TAINTS)
    return replace(pod, node_requirements=replace(pod.node_requirements, tolerations=tolerations))


def _on_empty_nodes(state: State, problem: FitProblem) -> Steps[str]:
    room, members = state.nodes.allocatable, [pod for chunk in problem.samples for pod in chunk]
    for pod, verdict in zip(members, problem.verdicts, strict=False):
        if not verdict.feasible.any():
            causes = ", ".join(sorted(reason.text.removeprefix("node(s) ") for reason, _ in verdict.refusals))
            return f"{_NEVER} none suits member {pod.name} ({causes or 'there are none'})"
    for pod_set, chunk in zip(problem.pod_sets, problem.samples, strict=True):
        if (most := int(pod_set.capacity(room).sum())) < pod_set.count:
            return f"{_NEVER} empty, they would hold {most} of its {pod_set.count} like {chunk[0].name}"

    def is_impossible(board: RuleBoard | None) -> Steps[bool]:
        yield Pause()
        solution = yield from problem.solve(room, lambda _: [state.nodes.name_ranks()], board, Wishes(bends=True))
        return not (solution.nodes or solution.gave_up or solution.is_partial)

    if (yield from is_impossible(None)):
        hard = " and ".join(
            level.label + (f" size={level.size}" if level.size else "") for level in problem.levels if level.hard
        )
        return f"{_NEVER} even empty, they would not hold it{f' within one {hard}' if hard else ''}"
    if problem.is_ruled and (yield from is_impossible(_among_themselves(state, problem.samples))):
        return f"{_NEVER} even empty, they would not meet its pod affinity, anti-affinity or spread"
    return ""


def _among_themselves(state: State, chunks: list[Chunk]) -> RuleBoard:
    """A rule is left out if pods outside the gang help to meet it, or may yet."""
    counts = [[RuleCounts(state, _tolerant(pod)) for pod in chunk] for chunk in chunks]
    for each in (each for chunk in counts for each in chunk):
        present = RuleCounts.now(state, each.pod)
        if not present.is_first:
            each.anchors = []
        if any(spread.counts.any() for spread in present.spreads):
            each.spreads = []
    return RuleBoard(counts)
