"""Model values, written as the situations that tests describe."""

from itertools import count

from msgspec.structs import replace

from extender.kube.decode.policies import read_rules
from extender.kube.decode.teams import read_team_spec
from extender.model.actions import Pause, RequeueAt
from extender.model.annotations import parse_annotations
from extender.model.events import Upserted
from extender.model.gang import Membership
from extender.model.maintenance import Window
from extender.model.names import PREFIX
from extender.model.node import Node
from extender.model.pod import Controller, Pod
from extender.model.policy import Policy
from extender.model.reservation import Assignment, Grant, Phase, Reservation, ReservationStatus, Slot
from extender.model.resources import GPU, parse_resources
from extender.model.selectors import HOSTNAME, ZONE, Labels, Requirement, selector_of
from extender.model.team import Team
from extender.model.times import after
from extender.placement import planner
from extender.placement.framework import pod_context
from extender.placement.scoring.rank import ranked
from extender.placement.stack import place
from extender.placement.steps import run_to_end
from extender.state.cluster import State

_serial = count()
REPLICA_SET = Controller("ReplicaSet", "web", "web-uid")
JOB = Controller("Job", "batch", "batch-uid")
DAEMON_SET = Controller("DaemonSet", "agent", "agent-uid")


def node(name, *, cpu=8, memory="64Gi", gpus=0, zone=None, labels=None, more=None, **fields):
    room = parse_resources({"cpu": cpu, "memory": memory, GPU: gpus, "pods": 110, **(more or {})})
    labels = {HOSTNAME: name, **({} if zone is None else {ZONE: zone}), **(labels or {})}
    return Node(name=name, allocatable=room, labels=Labels(labels), **fields)


def pod(name=None, *, cpu=1, memory=0, gpus=0, more=None, labels=None, berth=None, on="", **fields):
    name = name or f"pod-{next(_serial)}"
    annotations = tuple(sorted((PREFIX + key, str(value)) for key, value in (berth or {}).items()))
    return Pod(
        **{"uid": name, "name": name, "node": on} | fields,
        requests=parse_resources({"cpu": cpu, "memory": memory, GPU: gpus, "pods": 1, **(more or {})}),
        labels=Labels(labels or {}),
        annotations=parse_annotations(annotations, ("main",)),
    )


def waiting(name=None, *, since=1, **options):
    """A pod that has failed an attempt."""
    return pod(name, created=since, unschedulable_since=since, **options)


def policy(name="default", **spec):
    return Policy(name=name, rules=read_rules(spec))


def cluster(*objects):
    state = State()
    see(state, *objects)
    return state


def see(state, *objects):
    for value in objects:
        state.apply(Upserted(value))


def where(state, pod, now=0):
    return place(state, pod, None, now).node


def feasible(state, pod, now=0):
    return set(state.nodes.named(place(state, pod, None, now).verdict.feasible))


def causes(state, pod, now=0):
    return {reason.cause for reason, _ in place(state, pod, None, now).verdict.refusals}


def messages(state, pod, now=0):
    return " ".join(reason.text for reason, _ in place(state, pod, None, now).verdict.refusals)


def ranking(state, pod, now=0):
    rows = place(state, pod, None, now).verdict.feasible.nonzero()[0]
    return state.nodes.named(ranked(pod_context(state, pod, now), rows))


def run_pass(state, now, kind=object):
    """Plan and apply one pass, and give its actions of one kind."""
    actions = []

    def execute(change):
        state.apply(change)
        actions.append(change)

    actions.append(RequeueAt(run_to_end(planner.run_pass(planner.plan(state, now), execute))))
    return [action for action in actions if isinstance(action, kind)]


def hours(count):
    return int(count * 3600)


def timed(duration, **options):
    return pod(berth={"duration": duration, **options.pop("berth", {})}, **options)


def booking(name="b", *, gpus=8, cpu=0, count=1, whole=False, owners="big", on=None, **fields):
    """With `on`, one that is already booked there."""
    requests = () if whole else parse_resources({GPU: gpus, "cpu": cpu})
    slots = (Slot(count=count, requests=requests, whole_node=whole),)
    reservation = Reservation(
        **{"name": name, "uid": name, "asked_slots": fields.pop("slots", slots), "owners": selector_of({"run": owners})}
        | fields
    )
    if on is None:
        return reservation
    start, assignments = reservation.start or 0, tuple(Assignment(0, node, count // len(on)) for node in on)
    return replace(
        reservation,
        status=ReservationStatus(
            phase=Phase.BOOKED,
            start=start,
            end=after(start, reservation.duration),
            assignments=assignments,
            granted=Grant(slots=reservation.asked_slots, asked_start=reservation.start),
        ),
    )


def owner(**options):
    return pod(labels={"run": "big"}, **options)


def status(state, name="b"):
    return state.reservations.live[f"default/{name}"].status


def booked_nodes(state, name="b"):
    return sorted(assignment.node for assignment in status(state, name).assignments)


def window(name="w", *, on, **fields):
    return Window(name=name, uid=name, selector=(Requirement(HOSTNAME, "In", tuple(on)),), **fields)


def gang(size, name="g", *, count=None, since=1, **options):
    """Its members, waiting."""
    membership, labels = (
        Membership(f"{options.get('namespace', 'default')}/berth-gang-{name}", name, size),
        {"berth.dev/group": name},
    )
    options["labels"] = labels | options.get("labels", {})
    return [
        waiting(f"{name}-{i}", since=since, gang=membership, **options) for i in range(size if count is None else count)
    ]


def planned(state, now=1, name="g"):
    """After a pass, each member's node."""
    run_pass(state, now)
    plan = state.reservations.live.get(f"default/berth-gang-{name}")
    return {uid: assignment.node for assignment in plan.status.assignments for uid in assignment.pods} if plan else {}


def apply(state, action):
    """For tests that step through a pass themselves."""
    if not isinstance(action, Pause | RequeueAt):
        state.apply(action)


def zoned(zones, **options):
    """A node for each letter, which is its zone."""
    return [node(f"{zone}{number}", zone=zone, **options) for number, zone in enumerate(zones)]


def team(name="default", *, created=0, **spec):
    """Unless it is `default` or says otherwise, it has the namespace of its own name."""
    if name != "default" and "namespaceSelector" not in spec:
        spec.setdefault("namespaces", [name])
    return Team(name=name, uid=name, created=created, spec=read_team_spec(spec))


def gpu_limit(gpus, **pool):
    return {"resources": {GPU: gpus}, "nodeSelector": {"matchLabels": pool}}
