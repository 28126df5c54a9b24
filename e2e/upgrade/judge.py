"""What must hold at every moment of the story's history. It reads only the objects, and none of Berth's code."""

from collections import Counter, defaultdict

from e2e.harness import condition_of
from e2e.upgrade.story import ENDED_BY_THE_STORY, GANG, GANG_SIZE

GPU = "nvidia.com/gpu"
_TURN_STATES = ["Waiting", "Draining", "Drained", "Finished"]
_NEVER = "9999"
"""It sorts after every timestamp."""


def violations(history):
    """Each broken rule, once, in the order in which they were broken."""
    now, found = defaultdict(dict), []
    for change in history:
        objects, name = now[change.plural], change.manifest["metadata"]["name"]
        old, new = objects.pop(name, None), None if change.is_gone else change.manifest
        if new:
            objects[name] = new
        found += [f"{name}: {what}" for what in _RULES[change.plural](now, old or {}, new or {})]
    if len(_bound_members(now)) != GANG_SIZE:
        found.append(f"{GANG}: the gang is not whole at the end")
    return list(dict.fromkeys(found))


def _reservation_rules(now, old, new):
    kind = _kind(old or new)
    if kind == "booking":
        if _room(old) and _room(new) != _room(old) and (new or ENDED_BY_THE_STORY not in _labels(old)):
            yield "the booking lost its nodes or times"
        if condition_of(new, "AtRisk").get("status") == "True":
            yield "the booking was at risk"
        if _room(new) and any(gpus > _gpus_of(now, node) for node, gpus in _booked(now, new).items()):
            yield "its room was booked twice"
    is_the_gangs = (old or new)["metadata"]["name"].startswith(f"berth-hold-{GANG}-")
    if is_the_gangs and _room(old) and _room(new) != _room(old) and _are_fillers_running(now):
        yield "the gang's hold lost its nodes or times"


def _pod_rules(now, old, new):
    if _is_leaving(new) and not _is_leaving(old) and _is_live(old):
        is_drained = now["nodes"].get(_node(new), {}).get("spec", {}).get("unschedulable")
        is_wanted = ENDED_BY_THE_STORY in _labels(new) and not condition_of(new, "DisruptionTarget")
        if not is_drained and not is_wanted:
            yield "it was evicted, and not by the drain"
    if old and not new and not _is_leaving(old) and ENDED_BY_THE_STORY not in _labels(old):
        yield "it was deleted"
    if _node(new) and not _node(old):
        yield from _binding_rules(now, new)


def _binding_rules(now, pod):
    node = _node(pod)
    there = [each for each in now["pods"].values() if _node(each) == node and _is_live(each)]
    if sum(map(_gpus, there)) > _gpus_of(now, node):
        yield "it overfilled its node"
    outsiders = [each for each in there if not _may_use_booked_room(each)]
    active = [each for each in _of_kind(now, "booking") if each.get("status", {}).get("phase") == "Active"]
    if sum(map(_gpus, outsiders)) + sum(_taken(each)[node] for each in active) > _gpus_of(now, node):
        yield "it took booked room"
    if now["nodes"][node]["spec"].get("unschedulable"):
        yield "it went to a cordoned node"
    if pod["metadata"]["name"] == "stranger" and len(_bound_members(now)) < GANG_SIZE:
        yield "it went before the gang"
    if _bound_members(now) == [pod] and not _has_room_for_the_rest(now):
        yield "the gang began without room for all"


def _node_rules(now, old, new):
    if sum(bool(each["spec"].get("unschedulable")) for each in now["nodes"].values()) > 1:
        yield "two nodes were out at once"
    turns = [turn for each in now["maintenancewindows"].values() for turn in _turns(each).values()]
    under_way = {turn["name"] for turn in turns if turn["state"] in ("Draining", "Drained")}
    is_uncordoned = new and old.get("spec", {}).get("unschedulable") and not new["spec"].get("unschedulable")
    if is_uncordoned and new["metadata"]["name"] in under_way:
        yield "it was uncordoned in its turn"


def _window_rules(_, old, new):
    for name, before in _turns(old).items():
        after = _turns(new).get(name, {"state": "Waiting"})
        has_gone_back = _TURN_STATES.index(after["state"]) < _TURN_STATES.index(before["state"])
        if has_gone_back or ("since" in before and after.get("since", before["since"]) != before["since"]):
            yield f"the turn of {name} began again"


_RULES = {
    "reservations": _reservation_rules,
    "pods": _pod_rules,
    "nodes": _node_rules,
    "maintenancewindows": _window_rules,
}


def _labels(manifest):
    return manifest["metadata"].get("labels", {})


def _kind(reservation):
    return _labels(reservation).get("berth.dev/kind", "booking")


def _of_kind(now, kind):
    return [each for each in now["reservations"].values() if _kind(each) == kind]


def _room(reservation):
    status = reservation.get("status", {})
    if "placements" not in status:
        return None
    return reservation["metadata"]["uid"], _taken(reservation), status.get("start"), status.get("end")


def _taken(reservation):
    """GPUs by node."""
    taken = Counter()
    for each in reservation.get("status", {}).get("placements", []):
        slot = reservation["spec"]["slots"][each["slot"]]
        taken[each["node"]] += each.get("count", 1) * int(slot["requests"].get(GPU, 0))
    return taken


def _booked(now, booking):
    """The most GPUs that are booked on each node at any time in this booking."""
    granted = [each for each in _of_kind(now, "booking") if _room(each)]
    most = Counter()
    for start in (each["status"]["start"] for each in granted):
        if _covers(booking, start):
            most |= sum((_taken(each) for each in granted if _covers(each, start)), Counter())
    return most


def _covers(booking, time):
    return booking["status"]["start"] <= time < booking["status"].get("end", _NEVER)


def _turns(window):
    return {turn["name"]: turn for turn in window.get("status", {}).get("nodes", [])}


def _gpus_of(now, node):
    return int(now["nodes"][node]["status"]["allocatable"].get(GPU, 0))


def _gpus(pod):
    return int(pod["spec"]["containers"][0]["resources"].get("limits", {}).get(GPU, 0))


def _node(pod):
    return pod.get("spec", {}).get("nodeName")


def _is_live(pod):
    return pod.get("status", {}).get("phase") in ("Pending", "Running")


def _is_leaving(pod):
    return "deletionTimestamp" in pod.get("metadata", {})


def _may_use_booked_room(pod):
    return _labels(pod).get("run") == "big" or "berth.dev/interruptible" in pod["metadata"].get("annotations", {})


def _are_fillers_running(now):
    return sum(name.startswith("filler") and not _is_leaving(pod) for name, pod in now["pods"].items()) == 2


def _members(now):
    return [pod for pod in now["pods"].values() if _labels(pod).get("berth.dev/gang") == GANG]


def _bound_members(now):
    return [pod for pod in _members(now) if _node(pod)]


def _has_room_for_the_rest(now):
    """The members are alike, so it is enough to count the places for one."""
    free = Counter({node: _gpus_of(now, node) for node in now["nodes"]})
    for pod in filter(_is_live, now["pods"].values()):
        if _node(pod):
            free[_node(pod)] -= _gpus(pod)
    return sum(gpus // _gpus(_members(now)[0]) for gpus in free.values()) >= GANG_SIZE - 1
