"""Promises that Berth cannot keep, or that other schedulers could break."""

import time
from collections.abc import Collection

import numpy as np

from extender.cli.cluster import snapshot
from extender.cli.doctor.finding import Finding, Level, listed
from extender.kube.api.client import Client
from extender.kube.feed import list_all
from extender.kube.kinds import NODES, PODS, RESERVATIONS
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.reservation import Kind, Phase, Reservation
from extender.model.resources import is_accelerator
from extender.model.selectors import Taint, tolerated
from extender.model.times import after
from extender.placement.queries.ends import booking_of
from extender.placement.queries.visibility import for_risk
from extender.placement.timeline.timeline import Timeline
from extender.state.cluster import State

_SHOWN = 5


async def check_risks(client: Client) -> Finding:
    risks = sorted(
        (each.status.starts_at, f"{each.key}: {each.status.risk.message}")
        for each in await _in_force(client)
        if each.status.risk
    )
    if not risks:
        return Finding("bookings", Level.OK, "None is at risk.")
    more = f" And {len(risks) - _SHOWN} more." if len(risks) > _SHOWN else ""
    message = f"{len(risks)} at risk. {' '.join(text for _, text in risks[:_SHOWN])}{more}"
    return Finding("bookings", Level.WARNING, message, "Mend those nodes, add others, or remove what is in the way.")


async def check_intruders(client: Client, schedulers: list[str]) -> Finding:
    found: set[str] = set()
    if any(each.kind is Kind.BOOKING for each in await _in_force(client)):
        found = intruders(await snapshot(client, schedulers), int(time.time()))
    if not found:
        return Finding("booked room", Level.OK, "No other scheduler's pod is in it.")
    advice = "Delete them, and turn on the chart's admission policy, as in docs/install.md."
    return Finding("booked room", Level.WARNING, f"Other schedulers' pods are in it: {listed(found)}.", advice)


def intruders(state: State, now: int) -> set[str]:
    """Those that take what a booking lacks on their node, while it lasts."""
    found = set()
    for name in state.reservations.on.keys() & state.nodes.rows.keys():
        row = state.nodes.rows[name]
        pods = [pod for pod in state.node_pods.on(row) if _is_foreign(pod, state.schedulers)]
        strangers = [pod for pod in pods if not booking_of(state, pod, now)]
        if not strangers:
            continue
        timeline = Timeline(state, np.array([row]), now, for_risk(state))
        for booking in state.reservations.on_node(name):
            lacking = _lacking(state, booking, name, timeline, now)
            for pod in strangers:
                end = after(pod.started, state.run_time(pod))
                if lacking & dict(pod.requests).keys() and not now < end <= booking.status.starts_at:
                    found.add(f"{pod.path} (on {name}, in {booking.key})")
    return found


def _lacking(state: State, booking: Reservation, node: str, timeline: Timeline, now: int) -> set[str]:
    status, assignments = booking.status, state.reservations.on[node][booking.key]
    if booking.kind is not Kind.BOOKING or status.end <= now:
        return set()
    excess = state.nodes.by_resource(timeline.excess(max(status.starts_at, now), status.end)[:, 0])
    short = {name for name, amount in excess.items() if amount}
    return short if booking.takes_whole_node(assignments) else short & booking.room_of(assignments).keys()


async def check_exposure(client: Client, schedulers: list[str]) -> Finding:
    reserved = {node for each in await _in_force(client) for node in each.status.nodes}
    nodes = [node for node in await list_all(client, NODES) if node.name in reserved]
    pods = await list_all(client, PODS) if any(map(_barriers, nodes)) else []
    if exposed := open_nodes(nodes, [pod for pod in pods if _is_foreign(pod, schedulers)]):
        advice = "Give them a taint of their own, which only Berth's pods and the bookings' slots tolerate."
        return Finding("claimed nodes", Level.WARNING, f"Other schedulers can fill {listed(exposed)}.", advice)
    return Finding("claimed nodes", Level.OK, "None is open to other schedulers' pods.")


def open_nodes(nodes: list[Node], foreign: list[Pod]) -> list[str]:
    """Those with no taint that counts, or only with taints that some pod of another scheduler tolerates."""
    reserved = {node.name for node in nodes}
    # Monitoring agents and the like tolerate everything, and say nothing of the nodes on which they do not run.
    tolerations = {
        pod.node_requirements.tolerations
        for pod in foreign
        if pod.node in reserved or any(is_accelerator(name) for name, _ in pod.requests)
    }
    return [
        node.name
        for node in nodes
        if any(all(tolerated(taint, each) for taint in _barriers(node)) for each in ((), *tolerations))
    ]


def _barriers(node: Node) -> list[Taint]:
    """A taint named for an accelerator keeps out no pod that asks for one: admission or habit adds the toleration."""
    return [taint for taint in node.taints if taint.effect != "PreferNoSchedule" and not is_accelerator(taint.key)]


def _is_foreign(pod: Pod, schedulers: Collection[str]) -> bool:
    is_running = bool(pod.node) and not pod.finished and not pod.terminating
    return is_running and pod.scheduler not in schedulers and not pod.ignores_reservations


async def _in_force(client: Client) -> list[Reservation]:
    reservations = await list_all(client, RESERVATIONS)
    return [each for each in reservations if each.status.assignments and each.status.phase is not Phase.EXPIRED]
