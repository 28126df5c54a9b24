"""No binding or grant takes a team past a limit, now or later."""

from typing import NamedTuple

from e2e.soak.checks.objects import (
    CLOCK_STEP,
    GPU,
    SLACK,
    annotation,
    booked_gpus,
    gang_of,
    gpus,
    is_booking,
    name_of,
    namespace_of,
    node_of,
    placements,
    span,
)
from e2e.soak.checks.room import is_stranger, is_surely_there, moments_booked


class Limit(NamedTuple):
    team: str
    most: int
    nodes: set
    pods: list
    """The team's on those nodes."""
    reservations: list


def limits_of(mirror, namespace):
    if not (team := mirror.team_of(namespace)):
        return
    members = team["spec"]["namespaces"]
    reservations = [each for each in mirror.reservations.values() if namespace_of(each) in members and placements(each)]
    for limit in team["spec"].get("limits", ()):
        nodes = mirror.selected(limit.get("nodeSelector", {}).get("matchLabels", {}))
        pods = [pod for pod in mirror.running() if namespace_of(pod) in members and node_of(pod) in nodes]
        yield Limit(name_of(team), int(limit["resources"][GPU]), nodes, pods, reservations)


def check_limits_at_binding(mirror, findings, now, pod):
    if not is_stranger(mirror, pod):
        return
    for limit in limits_of(mirror, namespace_of(pod)):
        if node_of(pod) not in limit.nodes:
            continue
        loads = [sum(map(gpus, _counted(mirror, limit)))]
        for moment, lasting in moments_booked(filter(is_booking, limit.reservations), now):
            if is_surely_there(mirror, pod, lasting):
                loads.append(_load(mirror, limit, moment, lasting, beside=pod))
        findings.count("bindings under a limit")
        findings.count("bindings that reach a limit", max(loads) == limit.most)
        # Once one member of a gang is bound, the rest follow.
        is_following = gang_of(pod) and len(mirror.bound_members(gang_of(pod))) > 1
        if (loads[0] if is_following else max(loads)) > limit.most:
            findings.fail("bound past a limit", f"{name_of(pod)}: {limit.team} has {max(loads)} of {limit.most}")


def check_limits_at_grant(mirror, findings, now, old, booking):
    """For any new version of a booking. Only the times at which it has more than it had are judged."""
    if not placements(booking):
        return
    for limit in limits_of(mirror, namespace_of(booking)):
        for moment, lasting in moments_booked(filter(is_booking, limit.reservations), now):
            if booking in lasting and _has_grown(old, booking, moment, limit.nodes):
                findings.count("grants under a limit")
                if (load := _load(mirror, limit, moment, lasting)) > limit.most:
                    findings.fail(
                        "granted past a limit", f"{name_of(booking)}: {limit.team} has {load} of {limit.most}"
                    )
                    break


def _has_grown(old, booking, moment, nodes):
    if not (old and placements(old) and span(old)[0] <= moment < span(old)[1] + CLOCK_STEP):
        return booked_gpus(booking, nodes) > 0
    # A slot that moves off a lost node was the team's all the while.
    return booked_gpus(booking, nodes) > booked_gpus(old, nodes) and _granted(old) != _granted(booking)


def _granted(booking):
    return booking["status"].get("granted", {}).get("slots")


def _counted(mirror, limit):
    """Terminating pods count until they have gone. Owners count through their bookings."""
    return [pod for pod in limit.pods if not mirror.is_owner(pod) and not annotation(pod, "interruptible")]


def _load(mirror, limit, moment, lasting, beside=None):
    strangers = (pod for pod in limit.pods if is_stranger(mirror, pod))
    staying = [pod for pod in strangers if pod is beside or mirror.end(pod) > moment + SLACK]
    return sum(map(gpus, staying)) + sum(booked_gpus(each, limit.nodes) for each in lasting)
