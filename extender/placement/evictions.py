"""Clearing the room of a claim that is due, for an owner that waits."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from extender.model.actions import Action, Awaited, Evict, Pause, Revisit
from extender.model.claim import Claim, Kind
from extender.model.events import EvictionForgotten
from extender.model.pod import Pod
from extender.model.times import FOREVER
from extender.placement.ask import ask_for
from extender.placement.fitting import demand_of
from extender.placement.ownership import own_room
from extender.placement.stack import judge_apart_from_room
from extender.placement.victims import budgets_allow, budgets_over, fewest_victims
from extender.state.arrays import Ints
from extender.state.cluster import State
from extender.state.loads import Step, fits_in

_RETRY = 10
"""Seconds before an eviction is tried again, if something other than a budget refused it."""


def clear_due_claims(state: State, now: int) -> Iterator[Action]:
    yield from _forgive(state, now)
    awaited: set[str] = set()
    promised: defaultdict[str, list[Pod]] = defaultdict(list)
    due = {claim.namespace for claim in state.claims.live.values() if claim.is_due(now)}
    owners = [pod for pod in state.stuck.values() if pod.namespace in due and not pod.gated]
    for owner in sorted(owners, key=lambda pod: (-pod.priority, pod.created, pod.path)):
        options = _options(state, owner, promised, now) if owner.uid in state.stuck else []
        awaited.update(claim.key for claim, _, _ in options)
        cheapest = min(
            ((len(v), node, c, v) for c, node, v in options if v is not None), default=None, key=lambda o: o[:2]
        )
        if cheapest:
            _, node, claim, victims = cheapest
            promised[node].append(owner)
            for victim in victims:
                yield Evict(victim, _explanation(claim, victim))
        elif options:
            yield Revisit(_next_overdue(state, [node for _, node, _ in options], now))
        yield Pause()
    if awaited != state.claims.awaited:
        yield Awaited(frozenset(awaited))


def _options(
    state: State, owner: Pod, promised: dict[str, list[Pod]], now: int
) -> list[tuple[Claim, str, list[Pod] | None]]:
    """Each node on which a due claim has room for the owner, with the victims that it would take."""
    due = [(claim, where) for claim, where in own_room(state, owner, now) if claim.is_due(now)]
    if not due or owner.uid in state.choices:
        return [(claim, "", None) for claim, _ in due]
    acceptable = judge_apart_from_room(ask_for(state, owner, now)).feasible
    return [
        (claim, node, _victims(state, claim, [*promised.get(node, ()), owner], state.nodes.rows[node], now))
        for claim, where in due
        for node in state.nodes.named(where & acceptable)
        if _has_place(state, claim, [*promised.get(node, ()), owner], state.nodes.rows[node], now)
    ]


def _has_place(state: State, claim: Claim, owners: list[Pod], row: int, now: int) -> bool:
    """Whether a booking holds the last of these owners beside the others that are waiting for this node."""
    if claim.kind is not Kind.BOOKING:
        return True
    spare = state.loads.at(now)[row].spare[claim.key].copy()
    for other in filter(claim.selects, owners[:-1]):
        spare.subtract({name: amount for name, amount in other.requests if name in spare})
    return fits_in(owners[-1], spare)


def _victims(state: State, claim: Claim, owners: list[Pod], row: int, now: int) -> list[Pod] | None:
    owner = owners[-1]
    departures = state.loads.at(now)[row].departures
    candidates = [
        pod
        for pod in state.residents.on(row)
        if departures.get(pod.uid, (Step.ENDS,))[0] >= Step.OVERDUE
        and pod.node
        and pod.uid not in state.evicting
        and (claim.kind is Kind.BOOKING or pod.priority <= owner.priority)
    ]
    if owner.wishes.interruptible:
        candidates = []
    candidates.sort(key=lambda pod: (departures[pod.uid][0], pod.priority, -pod.started, pod.uid))
    return fewest_victims(state, candidates, lacking(state, owners, row))


def lacking(state: State, arriving: list[Pod], row: int) -> Ints:
    """What a node would lack for these pods once those that are on their way out have gone."""
    nodes = state.nodes
    asked = sum(demand_of(nodes, pod.requests)[:, 0] for pod in arriving)
    free = nodes.allocatable[:, row] - nodes.used[:, row] + nodes.leaving[:, row]
    for pod in state.residents.on(row):
        if pod.uid in state.evicting and not pod.terminating:
            free = free + demand_of(nodes, pod.requests)[:, 0]
    return np.where(asked, asked - free, 0)


def _next_overdue(state: State, names: list[str], now: int) -> int:
    loads = state.loads.at(now)
    departures = (each for row in state.nodes.find(names).tolist() for each in loads[row].departures.values())
    return min((time for step, time in departures if step is Step.ENDS), default=FOREVER)


def _explanation(claim: Claim, victim: Pod) -> str:
    whose = f"Reservation {claim.name}" if claim.namespace == victim.namespace else "a Reservation"
    return f"Evicted for {whose}, since it is {'interruptible' if victim.wishes.interruptible else 'overdue'}."


def _forgive(state: State, now: int) -> Iterator[Action]:
    """A pod whose eviction was refused becomes evictable again when its budgets allow."""
    for uid, at in list(state.loads.unevictable.items()):
        pod = state.pods.get(uid)
        if pod and budgets_allow(state, [pod]):
            retry = at + (1 if budgets_over(state, pod) else _RETRY)
            yield Revisit(retry) if now < retry else EvictionForgotten(uid)
