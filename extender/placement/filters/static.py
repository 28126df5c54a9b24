"""Where a pod could ever run: the stages that read only the nodes' definitions, and so can be cached."""

from itertools import chain

from extender.placement.filters import constraints, drivers, node, resources
from extender.placement.framework import Ask, Verdict

STAGES = (
    node.refuse_cordoned,
    resources.refuse_too_small,
    node.refuse_out_of_reach,
    node.refuse_far_from_volumes,
    constraints.refuse_by_constraints,
    drivers.refuse_without_drivers,
    constraints.refuse_by_container_constraints,
)


def suitability(ask: Ask) -> Verdict:
    pod, wishes = ask.pod, ask.pod.wishes
    everything_the_stages_read = (
        pod.requests,
        pod.reach,
        node.volume_affinities(ask.state, pod) if pod.volume_claims else (),
        drivers.runtime_handler(ask) if pod.reach.runtime_class else "",
        ask.rules,
        wishes.constraints,
        wishes.container_constraints,
        wishes.drivers,
    )
    return ask.nodes.memo.get(
        everything_the_stages_read,
        lambda: Verdict(ask.nodes.present.copy()).after(chain.from_iterable(stage(ask) for stage in STAGES)),
    )
