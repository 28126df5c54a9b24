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
from extender.placement.membership import is_complete
from extender.placement.ownership import own_room
from extender.placement.roster import planned_nodes, roster_of, starts_singly
from extender.placement.slices import Sliced, map_in_slices, unless_outdated
from extender.placement.stack import judge_apart_from_room
from extender.placement.victims import budgets_allow, budgets_over, fewest_victims, may_preempt, preemptible
from extender.state.arrays import Ints
from extender.state.cluster import State
from extender.state.loads import STAYS, Step
from extender.state.lodging import fits_in

_RETRY = 10
"""Seconds before an eviction is tried again, if something other than a budget refused it."""


def clear_due_claims(state: State, now: int) -> Iterator[Action]:
    awaited: set[str] = set()
    promised: defaultdict[str, list[Pod]] = defaultdict(list)
    due = {claim.namespace for claim in state.claims.live.values() if claim.is_due(now)}
    for key in list(state.claims.by_kind[Kind.GANG]):
        awaited.add(key)
        yield from _clear_for_gang(state, key, now)
        yield Pause()
    owners = [
        pod for pod in state.stuck.values() if pod.namespace in due and not pod.gated and starts_singly(state, pod)
    ]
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


def can_be_cleared(state: State, plan: Claim, row: int, now: int) -> bool:
    """Whether a node lacks room for a plan's members now, but will have it once its victims and leavers are gone."""
    coming = _coming(state, plan, row)
    is_full = (sum(demand_of(state.nodes, pod.requests)[:, 0] for pod in coming) > _free(state, row)).any()
    return bool(is_full) and _victims(state, plan, coming, row, now) is not None


def _coming(state: State, plan: Claim, row: int) -> list[Pod]:
    shares = state.claims.on.get(state.nodes.names[row], {}).get(plan.key, ())
    pods = (state.pods.get(uid) for share in shares for uid in share.pods)
    return [pod for pod in pods if pod and state.residents.row_of(pod.uid) is None]


def _clear_for_gang(state: State, key: str, now: int) -> Iterator[Action]:
    """Nobody is evicted unless the gang is complete, every node can be cleared, and the budgets allow them all."""
    plan = state.claims.live.get(key)
    if not plan or plan.grant.reason != "Planned":
        return

    def is_wanted() -> bool:
        roster = roster_of(state, key)
        return state.claims.live.get(key) is plan and roster is not None and is_complete(state, roster)

    victims = yield from unless_outdated(state, _victims_for_gang(state, plan, now), is_wanted)
    if victims and budgets_allow(state, victims):
        yield from (Evict(victim, _explanation(plan, victim)) for victim in victims)


def _victims_for_gang(state: State, plan: Claim, now: int) -> Sliced[list[Pod]]:
    """Nobody, if some node cannot be cleared."""
    absent = {node for uid, node in planned_nodes(state, plan).items() if state.residents.row_of(uid) is None}

    def survey(row: int) -> tuple[list[Pod], list[Pod] | None]:
        coming = _coming(state, plan, row)
        return state.residents.on(row), _victims(state, plan, coming, row, now) if coming else []

    rows, victims = state.nodes.find(absent).tolist(), []
    for row, (residents, chosen) in zip(rows, (yield from map_in_slices(survey, rows, 1)), strict=True):
        needed = chosen if residents == state.residents.on(row) else survey(row)[1]
        if needed is None:
            return []
        victims += needed
    return victims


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
    is_booked = claim.kind is Kind.BOOKING or (
        claim.kind is Kind.GANG and all(_has_due_booking(state, pod, row, now) for pod in owners)
    )
    candidates = [
        pod
        for pod in state.residents.on(row)
        if departures.get(pod.uid, STAYS).step >= Step.OVERDUE
        and pod.node
        and pod.uid not in state.evicting
        and (is_booked or pod.priority <= owner.priority)
    ]
    if owner.wishes.interruptible:
        candidates = []
    candidates.sort(key=lambda pod: (departures[pod.uid].step, pod.priority, -pod.started, pod.uid))
    short = lacking(state, owners, row)
    lower = []
    if claim.kind is Kind.GANG and may_preempt(owners):
        lower = preemptible(state, row, min(pod.priority for pod in owners), now)
        lower = [pod for pod in lower if pod.uid not in state.evicting and budgets_allow(state, [pod])]
    # Preemption is the last resort, and breaking another gang the very last.
    for more in ([], [pod for pod in lower if not pod.gang], lower) if lower else ([],):
        if (victims := fewest_victims(state, candidates + more, short)) is not None:
            return victims
    return None


def _has_due_booking(state: State, pod: Pod, row: int, now: int) -> bool:
    own = own_room(state, pod, now)
    return any(claim.kind is Kind.BOOKING and claim.is_due(now) and where[row] for claim, where in own)


def _free(state: State, row: int) -> Ints:
    return np.maximum(state.nodes.allocatable[:, row] - state.nodes.used[:, row], 0)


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
    return min((each.time for each in departures if each.step is Step.ENDS), default=FOREVER)


def _explanation(claim: Claim, victim: Pod) -> str:
    cause = "is interruptible" if victim.wishes.interruptible else "is overdue"
    if claim.kind is Kind.GANG and not victim.wishes.interruptible:
        cause += " or has a lower priority"
    whose = f"Reservation {claim.name}" if claim.namespace == victim.namespace else "a Reservation"
    return f"Evicted for {whose}, since it {cause}."


def retry_refused_evictions(state: State, now: int) -> Iterator[Action]:
    """A pod whose eviction was refused becomes evictable again when its budgets allow."""
    for uid, at in list(state.loads.unevictable.items()):
        pod = state.pods.get(uid)
        if pod and budgets_allow(state, [pod]):
            retry = at + (1 if budgets_over(state, pod) else _RETRY)
            yield Revisit(retry) if now < retry else EvictionForgotten(uid)
