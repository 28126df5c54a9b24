"""No binding or grant takes a team past a limit, now or later."""

from collections import Counter

from tests.histories.checks.facts import (
    bookings_on,
    earliest_end,
    excess,
    has_labels,
    is_interruptible,
    is_staying,
    lasts,
    least_load,
    moments,
    owns,
    room,
)


def limits_of(store, namespace):
    """The amounts and the nodes of each."""
    team = store.team_of(namespace)
    for limit in team.spec.limits if team else ():
        yield dict(limit.amounts), [name for name, node in store.nodes.items() if has_labels(node.labels, limit.pool)]


def check_limits_at_binding(store, findings, pod):
    if pod.gang and sum(each.gang == pod.gang for each in store.running()) > 1 and _follows_earlier_members(store, pod):
        return
    for most, nodes in limits_of(store, pod.namespace):
        if pod.node not in nodes:
            continue
        findings.count("bindings under a limit")
        for moment in moments(store, store.bookings()):
            load = _load(store, pod.namespace, nodes, moment)
            if over := excess(_load(store, pod.namespace, nodes, moment, without=pod), load, most):
                findings.fail("bound past a limit", f"{pod.name} makes it {load[over[0]]} {over[0]}")


def _follows_earlier_members(store, pod):
    """Once one member of a gang is bound, the rest of its plan follow."""
    has_plan = pod.gang.key in store.reservations
    return has_plan and any(each.gang == pod.gang and each.started < store.now for each in store.running())


def check_limits_at_grant(store, findings, old, new):
    for most, nodes in limits_of(store, new.namespace):
        # A limit on all nodes still counts the slots of one that has just been deleted.
        had = {*nodes, *old.status.nodes} if len(nodes) == len(store.nodes) else nodes
        for moment in moments(store, store.bookings()):
            if gained := set(_booked(store, new, nodes, moment) - _booked(store, old, had, moment)):
                findings.count("grants under a limit")
                before = _load(store, new.namespace, nodes, moment, instead=old)
                load = _load(store, new.namespace, nodes, moment)
                if over := sorted(gained.intersection(excess(before, load, most))):
                    findings.fail("granted past a limit", f"{new.name} makes it {load[over[0]]} {over[0]}")


def _booked(store, booking, nodes, moment):
    """On all these nodes together, so that a move among them is no gain."""
    return sum((room(store, booking, node) for node in nodes if lasts(booking, moment)), Counter())


def _load(store, namespace, nodes, moment, without=None, instead=None):
    """The least that the team has on these nodes then. `instead` is an earlier version of a booking."""
    members, total = store.team_of(namespace).spec.namespaces, Counter()
    for node in nodes:
        bookings = bookings_on(store, node)
        pods = [pod for pod in store.on(node) if pod.namespace in members and pod is not without]
        pods = [pod for pod in pods if _counts(store, pod, members, bookings, moment)]
        own = [each for each in bookings if each.namespace in members]
        if instead:
            own = [each for each in own if each.key != instead.key] + [instead]
        total += least_load(store, node, pods, own, moment)
    return total


def _counts(store, pod, members, bookings, moment):
    owned = [each for each in bookings if owns(store, pod, each)]
    if is_interruptible(pod) or any(each.namespace not in members for each in owned):
        return False
    end = earliest_end(store, pod, bookings)
    is_overdue = end <= store.now and is_staying(pod) and not owned
    return moment == store.now or moment < end or is_overdue
