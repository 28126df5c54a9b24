"""What follows from Berth's own decisions, before the watches show it."""

from typing import assert_never

from msgspec.structs import replace

from extender.model.actions import (
    Cordon,
    Deallocate,
    DeleteReservation,
    Evict,
    Nominate,
    PostEventOnce,
    ShowEnd,
    SyncCron,
    SyncScaleDownGuards,
    Ungate,
    Unnominate,
    WriteReservation,
    WriteWindowStatus,
)
from extender.model.events import (
    Approved,
    AskerChecked,
    Assumed,
    Awaited,
    BindSent,
    ClaimsTold,
    Cleared,
    EndChecked,
    EvictionForgotten,
    EvictionRefused,
    Forgotten,
    MarksTold,
    NodeBackedOff,
    OwnersChecked,
    Refused,
    Released,
    RoomShared,
    TermChanged,
)
from extender.model.reservation import Phase
from extender.state.assumed import AssumedPod
from extender.state.attempts import AttemptEvent, Attempts
from extender.state.changes.nodes import outdate, put_on_node
from extender.state.changes.objects import check_owners
from extender.state.changes.pods import forget, release, see_pod
from extender.state.contents import Contents
from extender.state.durations import lasting

_Told = EndChecked | MarksTold | ClaimsTold | OwnersChecked | AskerChecked | ShowEnd | PostEventOnce
_Chore = _Told | Deallocate | Ungate | Cordon | SyncCron | SyncScaleDownGuards


def change_assumed(state: Contents, event: Assumed | Released | Forgotten | BindSent | Nominate | Unnominate) -> None:
    match event:
        case Assumed(pod, node, at, steered):
            _assume(state, AssumedPod(pod, node, at, steered))
        case Released(uid):
            release(state, uid)
        case Forgotten(uid):
            forget(state, uid)
        case BindSent(uid) if uid in state.assumed:
            state.assumed[uid].bind_sent = True
        case Nominate(pod, _, _) if pod.uid in state.assumed:
            state.assumed[pod.uid].nominated = True
        case Nominate(pod, node, at, is_turn):
            _assume(state, AssumedPod(pod, node, at, steered=True, nominated=True, is_turn=is_turn))
        case Unnominate(pod) if pod.uid in state.pods:
            see_pod(state, replace(state.pods[pod.uid], nominated=""))


def _assume(state: Contents, assumed: AssumedPod) -> None:
    if not state.is_bound(assumed.pod.uid):
        release(state, assumed.pod.uid)
        state.assumed[assumed.pod.uid] = assumed
        if assumed.node:
            assumed.duration = state.duration_on(assumed.pod, assumed.node, assumed.at)
            placed = replace(state.daemons.vetted(assumed.pod), started=assumed.at)
            placed = state.devices.claims.completed(lasting(placed, assumed.duration), assumed.node)
            put_on_node(state, placed, assumed.node)


def change_plans(
    state: Contents,
    event: WriteReservation | DeleteReservation | WriteWindowStatus | Awaited | RoomShared | TermChanged,
) -> None:
    match event:
        case WriteReservation(reservation):
            outdate(state, state.reservations.plan(reservation.key, reservation))
            if reservation.status.phase is Phase.EXPIRED:
                check_owners(state, reservation)
        case DeleteReservation(key):
            state.gangs.forget_plan(key)
            outdate(state, state.reservations.plan(key, None))
        case WriteWindowStatus(key, progress):
            state.windows.plan(key, progress)
        case Awaited(keys):
            state.reservations.awaited = keys
        case RoomShared(uids):
            state.reservations.sharers = uids
        case TermChanged(at):
            state.started = at
            state.usage.reset()
            state.notices.start_over(state.nodes.rows)
            outdate(state, state.reservations.forget_plans())
            state.windows.forget_plans()
            for uid in list(state.evictions.asked):
                change_eviction(state, EvictionForgotten(uid))


def change_eviction(state: Contents, event: Evict | EvictionRefused | EvictionForgotten) -> None:
    uid = event.pod.uid if isinstance(event, Evict) else event.uid
    if uid not in state.pods:
        return
    match event:
        case Evict():
            state.evictions.ask(uid)
        case EvictionRefused():
            state.evictions.refuse(event)
        case EvictionForgotten():
            state.evictions.forget(uid)
    state.profiles.outdate(state.node_pods.row_of(uid))


def note(state: Contents, event: AttemptEvent) -> None:
    uid = event.uid if isinstance(event, Refused | NodeBackedOff | Approved) else event.pod.uid
    if isinstance(event, NodeBackedOff):
        release(state, uid)
    elif isinstance(event, Refused):
        state.gangs.came_to_filter(uid)
    elif isinstance(event, Cleared):
        state.gainers.add(uid)
    state.attempts.setdefault(uid, Attempts(at=0)).note(event)
    if uid in state.pods and not state.is_bound(uid):
        state.unschedulable[uid] = state.pods[uid]


def tick_off(state: Contents, chore: _Chore) -> None:
    match chore:
        case EndChecked(uid, again):
            state.deadlines.set(uid, again)
        case Deallocate(claim):
            state.devices.deallocating[claim.key] = claim.version
        case MarksTold(uid):
            state.inheritance.untold.discard(uid)
        case ClaimsTold(uid):
            state.devices.untold.discard(uid)
        case OwnersChecked() | AskerChecked():
            state.notices.note(chore)
        case ShowEnd() | PostEventOnce():
            if chore.pod.uid in state.pods:
                state.notices.note(chore)
        case Ungate() | Cordon() | SyncCron() | SyncScaleDownGuards():
            pass  # the watch will show what came of it
        case _:
            assert_never(chore)
