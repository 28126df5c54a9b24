"""Ways to break Berth, each of which the checker must notice."""

from extender.model.reasons import Cause, Reason
from extender.placement import stack
from extender.placement.eviction.victims import Site
from extender.placement.framework import Refusal
from extender.placement.holds.lifecycle import Holds
from extender.placement.queries.team_load import Headroom
from extender.state.usage import Meter


def _ignore_limits():
    least = Headroom.least
    Headroom.least = lambda *arguments: least(*arguments) + 16


def _evict_all_who_may_go():
    victims = Site.victims

    def generously(site, *arguments, **options):
        chosen = victims(site, *arguments, **options)
        return chosen if chosen is None else list({pod.uid: pod for pod in chosen + site.evictable()}.values())

    Site.victims = generously


def _give_no_holds():
    Holds.are_all_given = lambda _: True


def _miss_one_pod_in_sixteen():
    count = Meter._count
    Meter._count = lambda meter, pod, *rest: pod.uid.startswith("0") or count(meter, pod, *rest)


def _shun_a_node():
    def refuse(context, _):
        yield Refusal(
            Reason(Cause.CONSTRAINT, "node(s) were shunned"), context.nodes.mask(context.nodes.find(["dra-3"]))
        )

    stack.FILTERS = (refuse, *stack.FILTERS)


SABOTAGE = {
    "limits": _ignore_limits,
    "evictions": _evict_all_who_may_go,
    "idleness": _shun_a_node,
    "starvation": _give_no_holds,
    "usage": _miss_one_pod_in_sixteen,
}
