"""Where a pod could ever run: the stages that read only the nodes' definitions, and so can be cached."""

from itertools import chain

from extender.placement import built_in, constraints, drivers
from extender.placement.ask import Ask
from extender.placement.verdict import Verdict

STAGES = (
    built_in.refuse_cordoned,
    built_in.refuse_too_small,
    built_in.refuse_out_of_reach,
    built_in.refuse_far_from_volumes,
    constraints.refuse_by_constraints,
    drivers.refuse_without_drivers,
    constraints.refuse_by_container_constraints,
)


def suitability(ask: Ask) -> Verdict:
    pod, wishes = ask.pod, ask.pod.wishes
    everything_the_stages_read = (
        pod.requests,
        pod.reach,
        built_in.volume_affinities(ask.state, pod) if pod.volume_claims else (),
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
