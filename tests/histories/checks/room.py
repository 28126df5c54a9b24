"""No node is overfilled, and no booked room is given away."""

from tests.histories.checks.facts import (
    bookings_on,
    earliest_end,
    excess,
    is_interruptible,
    is_staying,
    lasts,
    least_load,
    moments,
    room,
)


def check_room_at_binding(store, findings, pod):
    node, bookings = pod.node, bookings_on(store, pod.node)
    # Another scheduler may take the same room at the same moment.
    known = (each for each in store.on(node) if not (each.name.startswith("foreign") and each.started == store.now))
    if store.requests(pod) & (store.requests(*known) - store.capacity(node)):
        findings.fail("overfilled", f"{pod.name} on {node}")
    findings.count("bindings beside a booking", bool(bookings))
    for moment in moments(store, bookings):
        there = _surely_there(store, node, bookings, moment)
        before = least_load(store, node, [each for each in there if each is not pod], bookings, moment)
        over = excess(before, least_load(store, node, there, bookings, moment), store.capacity(node))
        if over and any(lasts(each, moment) for each in bookings):
            findings.fail("booked room given away", f"{over[0]} to {pod.name} on {node}")


def check_room_at_grant(store, findings, old, new):
    for node in sorted({each.node for each in new.status.assignments}):
        bookings = bookings_on(store, node)
        earlier = [each for each in bookings if each is not new] + [old]
        for moment in moments(store, bookings):
            if gained := _gain(store, old, new, node, moment):
                findings.count("grants of room")
                there = _surely_there(store, node, bookings, moment)
                loads = (least_load(store, node, there, each, moment) for each in (earlier, bookings))
                if gained.keys() & excess(*loads, store.capacity(node)):
                    findings.fail("booked room given away", f"{new.name} is granted room on {node} that is taken")


def _gain(store, old, new, node, moment):
    had, has = (room(store, each, node if lasts(each, moment) else None) for each in (old, new))
    return has - had


def _surely_there(store, node, bookings, moment):
    pods = (pod for pod in store.on(node) if is_staying(pod) and not is_interruptible(pod))
    return [pod for pod in pods if moment < earliest_end(store, pod, bookings)]
