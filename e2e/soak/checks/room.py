"""No node is overfilled, and no booked room is given away."""

from collections import Counter

from e2e.soak.checks.objects import (
    CLOCK_STEP,
    GPU,
    SLACK,
    annotation,
    booked_gpus,
    gpus,
    is_berths,
    is_booking,
    is_judged,
    is_staying,
    name_of,
    node_of,
    requests,
    span,
    uid,
)


def check_room(mirror, findings, now, pod):
    """For a pod that Berth has just bound."""
    node = node_of(pod)
    if node not in mirror.nodes:
        return
    # Another scheduler may bind between Berth's decision and its write.
    known = [each for each in mirror.on(node) if is_berths(each) or mirror.bound_at[uid(each)] < now - SLACK]
    if +requests(pod) & (sum(map(requests, known), Counter()) - mirror.capacity(node)):
        findings.fail("overfilled", f"{name_of(pod)} on {node}")
    if now > mirror.disturbed[node] + 2 * SLACK and gpus(pod) and is_stranger(mirror, pod):
        _check_bookings(mirror, findings, now, pod)


def is_stranger(mirror, pod):
    """Whether it keeps its room, and has that from no booking."""
    return is_staying(pod) and not mirror.is_owner(pod) and not annotation(pod, "interruptible")


def moments_booked(bookings, now):
    """The times at which booked room rises, each with the bookings that then last."""
    spans = [(*span(each), each) for each in bookings if is_judged(each)]
    for moment in sorted({max(start, now) for start, end, _ in spans if now < end - CLOCK_STEP}):
        if lasting := [each for start, end, each in spans if start <= moment < end - CLOCK_STEP]:
            yield moment, lasting


def is_surely_there(mirror, pod, lasting):
    """Whether its stated run reaches into all these bookings, however late its binding was written."""
    return mirror.end(pod) > max(span(each)[0] for each in lasting) + SLACK


def _check_bookings(mirror, findings, now, pod):
    node = node_of(pod)
    strangers = [each for each in mirror.on(node) if is_stranger(mirror, each)]
    for moment, lasting in moments_booked(filter(is_booking, mirror.reserved_on(node)), now):
        findings.count("bindings beside a booking")
        if is_surely_there(mirror, pod, lasting):
            staying = [each for each in strangers if each is pod or mirror.end(each) > moment + SLACK]
            booked = sum(booked_gpus(each, {node}) for each in lasting)
            if booked + sum(map(gpus, staying)) > mirror.capacity(node)[GPU]:
                findings.fail("booked room given away", f"{name_of(pod)} on {node}")
