"""The filter for volume claims that kube-scheduler would wait for."""

from collections.abc import Iterator

from extender.model.reasons import Cause, refused_because
from extender.placement.framework import PodContext, Refusal
from extender.placement.queries.volumes import volume_problem
from extender.state.arrays import Mask


def refuse_without_volumes(context: PodContext, _: Mask) -> Iterator[Refusal]:
    if problem := volume_problem(context.state, context.pod):
        yield Refusal(refused_because(Cause.VOLUME, problem), ~context.offered)
