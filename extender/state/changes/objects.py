"""What follows when the watches show that an object has come, changed or gone."""

from msgspec.structs import replace

from extender.model.devices import DeviceClass, DeviceObject
from extender.model.events import (
    Object,
)
from extender.model.maintenance import NodeClaim, Window
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.policy import DEFAULT, Policy
from extender.model.records import Job, Namespace
from extender.model.reservation import Kind, Reservation
from extender.model.team import Team
from extender.model.times import FOREVER
from extender.state.changes.nodes import outdate, put_node, put_on_node, take_off_node
from extender.state.changes.pods import forget_caches, remove_pod, see_pod
from extender.state.contents import Contents


def see(state: Contents, value: Object) -> None:
    if isinstance(value, Pod):
        see_pod(state, state.devices.claims.completed(state.daemons.vetted(state.inheritance.see(value))))
    elif isinstance(value, Node):
        put_node(state, state.devices.with_devices(value))
    elif isinstance(value, DeviceObject):
        _set_device(state, type(value), value.key, value)
    elif isinstance(value, Reservation):
        outdate(state, state.reservations.see(value))
        if value.kind is Kind.BOOKING and value.generation != value.status.generation:
            state.notices.ask_again()
    elif isinstance(value, Window):
        state.windows.see(value)
    elif isinstance(value, Policy):
        # The stored last valid spec can lag behind a valid edit that was quickly followed by this one.
        old = state.all(Policy).get(value.key)
        keeps_rules = value.error and old and old.uid == value.uid
        _set_record(state, Policy, value.key, replace(value, rules=old.rules) if old and keeps_rules else value)
    elif isinstance(value, Team):
        _set_record(state, Team, value.key, value.after(state.all(Team).get(value.key)))
    else:
        _set_record(state, type(value), value.key, value)


def remove(state: Contents, kind: type[Object], key: str) -> None:
    if kind is Pod:
        state.usage.lose(key)
        remove_pod(state, key)
        forget_caches(state, state.gangs.remove(key))
    elif kind is Node:
        outdate(state, [key])
        state.nodes.remove(key)
    elif kind is Reservation:
        if reservation := state.reservations.live.get(key):
            check_owners(state, reservation)
            state.notices.ask_again()
        outdate(state, state.reservations.remove(key))
        state.gangs.forget_plan(key)
    elif kind is Window:
        state.windows.remove(key)
    elif issubclass(kind, DeviceObject):
        _set_device(state, kind, key, None)
    else:
        _set_record(state, kind, key, None)


def follow_devices(state: Contents) -> None:
    for value in state.devices.corrections(state.profiles.now):
        if isinstance(value, Node):
            put_node(state, value)
        elif isinstance(value, Pod):
            see_pod(state, value)
        elif value.node:
            put_on_node(state, *value)
        else:
            take_off_node(state, value.pod.uid)


def _set_device(state: Contents, kind: type, key: str, value: DeviceObject | None) -> None:
    state.devices.put(kind, key, value)
    if kind is DeviceClass:
        state.records.version += 1


def _set_record(state: Contents, kind: type, key: str, value: Object | None) -> None:
    old = state.records.set(kind, key, value)
    if old == value:
        return
    if kind is NodeClaim:
        state.windows.version += 1
    if kind in (Team, Namespace):
        state.tenants.outdate()
    if kind is Policy and key == DEFAULT:
        state.devices.set_rules(value.rules.devices if isinstance(value, Policy) and value.rules else ())
    if kind is Namespace:
        outdate(state, state.reservations.share_again())
        state.notices.ask_again()
    forget_caches(state, state.gangs.of_controller.get(key, ()))
    for uid in list(state.daemons.naming.get(key, ())):
        see(state, state.pods[uid])
    for heir in state.inheritance.affected(key, old, value):
        see(state, heir)
    if kind is Job and _deadline(old) != _deadline(value):
        for row in state.node_pods.controlled.rows(key).tolist():
            state.profiles.outdate(row)


def check_owners(state: Contents, booking: Reservation) -> None:
    for row in state.nodes.find(booking.status.nodes).tolist():
        for pod in filter(booking.selects, state.node_pods.on(row)):
            state.deadlines.set(pod.uid, 0)


def _deadline(job: Object | None) -> int:
    return job.deadline if isinstance(job, Job) else FOREVER
