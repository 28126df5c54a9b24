"""What the manual says of owners, ends and booked room."""

from collections import Counter
from math import inf

from extender.model.records import Namespace
from extender.model.reservation import Kind

NOISY = {"app": "noisy"}
"""The labels of the pods that some gangs keep away from."""


def has_labels(labels, selector):
    return all(labels.get(each.key) in each.values for each in selector)


def owns(store, pod, booking):
    if not has_labels(pod.labels, booking.owners):
        return False
    if not (asked := pod.annotations.booking):
        return pod.namespace == booking.namespace
    shared = booking.shared_with
    is_guest = shared is not None and has_labels(store.objects[Namespace][pod.namespace].labels, shared)
    is_named = asked in (booking.key, f"{booking.namespace}/{booking.cron}")
    return is_named and (is_guest or pod.namespace == booking.namespace)


def is_interruptible(pod):
    return pod.annotations.interruptible and pod.grace <= 600


def is_staying(pod):
    return pod.deleted_by is None


def own_end(pod):
    return pod.started + (pod.annotations.duration or inf) + pod.grace


def bookings_on(store, node):
    return [each for each in store.reserved_on(node) if each.kind is Kind.BOOKING]


def earliest_end(store, pod, bookings):
    """An owner ends with the booking that it runs in. Which that is, if any, is Berth's choice."""
    if not is_staying(pod):
        return pod.deleted_by
    if pod.annotations.runs_on:
        return own_end(pod)
    ends = [each.status.end for each in bookings if owns(store, pod, each) and pod.started < each.status.end]
    return min([own_end(pod), *ends])


def lasts(reservation, moment):
    return (reservation.status.start or 0) <= moment < reservation.status.end


def moments(store, bookings):
    """The times at which a load may rise."""
    return sorted({store.now, *(each.status.start for each in bookings if (each.status.start or 0) > store.now)})


def room(store, reservation, node):
    total, status = Counter(), reservation.status
    slots = status.granted.slots if status.granted else reservation.asked_slots
    for each in status.assignments:
        if each.node == node and slots[each.slot].whole_node:
            return store.capacity(node)
        if each.node == node:
            total.update({name: amount * each.count for name, amount in slots[each.slot].requests})
    return total


def least_load(store, node, pods, bookings, moment):
    """Of these pods and bookings together, if as much of the owners as can be lies within the bookings."""
    lasting = [each for each in bookings if lasts(each, moment)]
    owners = [pod for pod in pods if any(owns(store, pod, each) for each in lasting)]
    booked = sum((room(store, each, node) for each in lasting), Counter())
    return store.requests(*(pod for pod in pods if pod not in owners)) + (booked | store.requests(*owners))


def excess(before, after, most):
    """The resources that have grown, and are over the most."""
    return sorted(name for name, amount in after.items() if amount > before[name] and amount > most.get(name, inf))
