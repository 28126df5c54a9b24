import pytest
from msgspec.structs import replace

from extender.model.actions import Evict, RequeueAt, WriteReservation
from extender.model.events import Deleted, EvictionRefused, Released
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.reservation import Phase
from extender.model.resources import GPU
from extender.placement.cycle import on_filter
from extender.placement.eviction.preempt import Candidate, approve
from tests.builders import (
    REPLICA_SET,
    booking,
    cluster,
    feasible,
    gang,
    gpu_limit,
    hours,
    messages,
    node,
    owner,
    pod,
    run_pass,
    see,
    team,
    timed,
    waiting,
    where,
)

A = {"namespace": "a"}


def lab(*objects, nodes=4, **spec):
    pools = [node(f"n{i}", cpu=64, gpus=8, labels={"pool": "h100" if i < 2 else "a100"}) for i in range(nodes)]
    return cluster(*pools, team("a", **spec), *objects)


def limited(gpus, *objects, **options):
    return lab(*objects, limits=[gpu_limit(gpus)], **options)


def booked(state, name="b"):
    return state.reservations.live[f"a/{name}"].status


def test_a_pod_waits_at_its_teams_limit_and_is_told_which():
    state = limited(8, pod(gpus=6, on="n0", **A))
    assert where(state, pod(gpus=2, **A))
    assert (
        messages(state, pod(gpus=3, **A))
        == "node(s) refused: the pod would pass the limit of 8 nvidia.com/gpu of team a"
    )
    assert "asks for more than the limit" in messages(limited(4), pod(gpus=8, **A))
    assert where(state, pod(gpus=8, namespace="other"))


def test_a_team_over_its_limit_of_gpus_still_starts_work_that_needs_none():
    state = limited(0, pod(gpus=6, on="n0", scheduler="default-scheduler", **A))
    assert where(state, pod(**A))
    assert not where(state, pod(gpus=1, **A))


def test_a_limit_on_a_pool_leaves_the_other_nodes_open():
    state = lab(pod(gpus=8, on="n0", **A), pod(gpus=4, on="n2", **A), limits=[gpu_limit(8, pool="h100")])
    assert feasible(state, pod(gpus=4, **A)) == {"n2", "n3"}
    assert "limit of 8 nvidia.com/gpu on pool=h100" in messages(state, pod(gpus=4, **A))


def test_a_pod_that_is_only_assumed_counts():
    state = limited(8)
    assert on_filter(state, state.apply, pod(gpus=8, **A), ["n0", "n1"], 1).node
    assert not on_filter(state, state.apply, pod(gpus=8, **A), ["n0", "n1"], 1).node


def test_only_a_pod_that_ends_before_its_teams_booking_starts():
    state = limited(8, booking(on=["n0"], start=hours(2), duration=hours(1), **A))
    assert where(state, timed("1h", gpus=4, **A))
    assert not where(state, timed("3h", gpus=4, **A))
    assert where(state, timed("3h", gpus=4, **A), now=hours(3))


def test_an_owner_counts_once_and_never_waits_in_its_booking():
    state = limited(12, booking(on=["n0"], **A), owner(gpus=4, on="n0", **A))
    assert where(state, pod(gpus=4, **A))
    see(state, team("a", limits=[gpu_limit(1)]))
    assert feasible(state, owner(gpus=4, **A)) == {"n0"}
    assert not where(state, owner(gpus=8, **A))


def test_a_booking_of_one_cpu_does_not_carry_gpus_past_the_limit():
    state = limited(4, booking(gpus=0, cpu=1, on=["n0"], **A))
    assert not where(state, owner(gpus=8, **A))
    assert where(state, owner(gpus=4, **A)) == "n0"


def test_an_owner_that_comes_early_counts_until_the_start():
    state = limited(8, booking(on=["n0"], start=hours(2), **A), timed("1h", gpus=8, on="n1", **A))
    assert not where(state, owner(gpus=8, **A))


@pytest.mark.parametrize(
    ("borrower", "counts"),
    [
        pytest.param({"berth": {"interruptible": "true"}}, False, id="an interruptible pod borrows"),
        pytest.param({"berth": {"interruptible": "true"}, "grace": 601}, True, id="a slow exit counts"),
        pytest.param({"berth": {"duration": "1s"}}, True, id="an overdue pod counts"),
        pytest.param({"deleted_by": 200, "grace": 200}, True, id="a terminating pod counts"),
    ],
)
def test_who_counts(borrower, counts):
    state = limited(8, pod(gpus=8, on="n0", **borrower, **A))
    assert bool(where(state, pod(gpus=8, **A), now=100)) != counts


def test_an_interruptible_pod_passes_the_limit_but_counts_once_its_eviction_is_refused():
    state = limited(8, pod("guest", gpus=8, on="n0", berth={"interruptible": "true"}, **A))
    assert where(limited(0), pod(gpus=8, berth={"interruptible": "true"}, **A))
    state.apply(EvictionRefused("guest", 0))
    assert not where(state, pod(gpus=1, **A))


def test_a_gang_is_admitted_whole_and_its_plan_counts():
    members = gang(2, gpus=8, **A)
    state = limited(12, *members)
    assert not run_pass(state, 1, WriteReservation)
    assert "gang 'g' asks for more than the limit of 12" in messages(state, members[0])
    see(state, team("a", limits=[gpu_limit(20)]))
    assert run_pass(state, 1, WriteReservation)
    state.apply(Released("g-1"))
    assert not where(state, pod(gpus=8, **A), now=1)
    assert where(state, pod(gpus=4, **A), now=1)
    assert where(state, members[1], now=1)


def test_a_gang_takes_no_more_of_a_pool_than_its_limit():
    state = lab(*gang(6, gpus=4, **A), limits=[gpu_limit(8, pool="h100")])
    run_pass(state, 1)
    assert sum(each.node in ("n0", "n1") for each in state.assumed.values()) == 2
    assert len(state.assumed) == 6


def test_a_plan_is_given_up_if_the_limit_is_lowered_before_any_member_binds():
    state = limited(16, *gang(2, gpus=8, **A))
    run_pass(state, 1)
    state.apply(Released("g-0"))
    see(state, team("a", limits=[gpu_limit(8)]))
    run_pass(state, 2)
    assert (state.reservations.live, state.assumed) == ({}, {})


def test_a_gang_in_its_booking_starts_at_the_limit():
    state = limited(16, booking(count=2, on=["n2", "n3"], **A), *gang(2, gpus=8, labels={"run": "big"}, **A))
    run_pass(state, 1)
    assert {each.node for each in state.assumed.values()} == {"n2", "n3"}


def test_work_that_waits_for_its_limit_holds_no_node_and_evicts_nobody():
    guests = [pod(gpus=8, on=f"n{i}", berth={"interruptible": "true"}) for i in (1, 2, 3)]
    big = waiting("big", gpus=8, priority=9, **A)
    state = limited(8, timed("1h", gpus=8, on="n0", **A), *guests, big)
    assert not run_pass(state, 500, WriteReservation | Evict)
    assert approve(state, big, [Candidate("n1", (guests[0].uid,))], 500) is None


def test_the_oldest_workload_holds_the_limit_so_that_small_pods_only_backfill():
    state = limited(8, timed("1h", gpus=4, on="n0", **A), waiting("big", gpus=8, berth={"duration": "1h"}, **A))
    short, long = timed("10m", gpus=2, created=50, **A), timed("2h", gpus=2, created=50, **A)
    assert run_pass(state, 60, RequeueAt) == [RequeueAt(121)]
    assert where(state, long, now=60)
    run_pass(state, 121)
    assert where(state, short, now=121)
    assert not where(state, long, now=121)
    assert where(state, replace(long, priority=1), now=121)


def test_a_hold_on_the_limit_with_no_known_start_lapses_and_none_is_taken_in_vain():
    state = limited(8, pod(gpus=4, on="n0", **A), waiting("big", gpus=8, **A))
    small = pod(gpus=1, created=50, **A)
    run_pass(state, 200)
    assert not where(state, small, now=200)
    run_pass(state, 200 + 3600)
    assert where(state, small, now=200 + 3600)

    state = limited(8, pod(gpus=4, on="n0", controller=REPLICA_SET, **A), waiting("big", gpus=8, **A))
    run_pass(state, 200)
    assert where(state, small, now=200)


def test_a_hold_on_nodes_keeps_its_part_of_the_limit():
    others = [timed("1h", gpus=4, on=f"n{i}") for i in range(4)]
    state = limited(8, *others, waiting("big", gpus=8, **A), waiting("next", gpus=8, since=2, **A))
    assert [each.reservation.pods for each in run_pass(state, 200, WriteReservation)] == [["big"]]
    assert not where(state, timed("2h", gpus=1, created=50, **A), now=200)
    assert where(state, timed("10m", gpus=1, created=50, **A), now=200)


def behind_other_teams(big, *limits):
    """It holds the nodes that are free first, at 1 h."""
    others = [timed(f"{hour}h", gpus=4, on=f"n{i}") for i, hour in enumerate((1, 1, 2, 3))]
    state = lab(*others, *big, limits=list(limits))
    run_pass(state, 200)
    return state


def held(state):
    return [(sorted(each.status.nodes), each.status.start) for each in state.reservations.live.values()]


@pytest.mark.parametrize(
    ("big", "limit"),
    [
        ([waiting("big", gpus=8, **A)], gpu_limit(8)),
        (gang(2, "big", gpus=8, **A), gpu_limit(16)),
        (gang(2, "big", gpus=8, **A), gpu_limit(16, pool="h100")),
    ],
)
def test_a_hold_on_nodes_stays_while_its_teams_backfill_has_the_limit(big, limit):
    state = behind_other_teams(big, limit)
    before = held(state)
    see(state, timed("10m", gpus=1, on="n1", started=200, **A))
    run_pass(state, 201)
    assert held(state) == before != []
    assert not {"n0", "n1"} <= set(where(state, timed("2h", gpus=4, created=50), now=201))


def test_a_hold_whose_nodes_come_early_starts_when_the_backfill_leaves_the_limit():
    state = limited(8, timed("1h", name="other", gpus=4, on="n0"), waiting("big", gpus=8, **A), nodes=1)
    run_pass(state, 200)
    see(state, small := timed("10m", gpus=1, on="n1", started=200, **A), node("n1", gpus=1))
    state.apply(Deleted(Pod, "other"))
    run_pass(state, 201)
    assert held(state) == [(["n0"], 200 + 600 + small.grace)]


def test_once_backfill_has_overrun_a_holder_shares_its_limit_no_more():
    state = behind_other_teams([waiting("big", gpus=8, **A)], gpu_limit(8))
    short = timed("10m", gpus=1, created=50, **A)
    assert where(state, short, now=200)
    see(state, timed("1m", name="liar", gpus=1, on="n3", started=200, **A))
    run_pass(state, 500)
    assert not held(state)
    state.apply(Deleted(Pod, "liar"))
    run_pass(state, 600)
    assert held(state)
    assert not where(state, short, now=600)


def test_a_hold_on_the_limit_allows_no_backfill_once_its_start_has_slipped_past():
    state = limited(8, timed("1h", name="old", gpus=4, on="n0", **A), waiting("big", gpus=8, **A))
    short = timed("1m", gpus=1, created=50, **A)
    run_pass(state, 200)
    see(state, timed("1h", gpus=1, on="n1", started=3000, **A))
    run_pass(state, 3000)
    assert where(state, short, now=3000)
    state.apply(Deleted(Pod, "old"))
    run_pass(state, 3700)
    assert not where(state, short, now=3700)


def test_lowering_a_limit_evicts_nobody_and_cancels_no_booking():
    state = limited(1, booking(on=["n0"], **A), pod(gpus=8, on="n1", **A))
    assert not run_pass(state, 1, Evict)
    assert booked(state).assignments


def test_a_booking_over_the_limit_stays_pending_and_names_it():
    state = limited(16, booking(count=3, **A))
    run_pass(state, 1)
    assert (booked(state).phase, booked(state).reason) == (Phase.PENDING, "OverLimit")
    assert "asks for more than the limit of 16 nvidia.com/gpu of team a" in booked(state).message


def test_a_booking_starts_when_its_teams_pods_have_left_the_limit():
    running = timed("1h", gpus=4, on="n0", **A)
    state = limited(8, running, booking(duration=600, **A), booking("fixed", start=100, duration=600, created=1, **A))
    run_pass(state, 1)
    assert booked(state).start == hours(1)
    assert booked(state, "fixed").reason == "OverLimit"
    assert booked(state, "fixed").message.endswith("The earliest start that fits is 1970-01-01T01:10:00Z.")


def test_whole_nodes_count_with_their_gpus_and_keep_out_of_a_pool_at_its_limit():
    state = lab(booking(whole=True, count=3, **A), limits=[gpu_limit(8, pool="h100")])
    run_pass(state, 1)
    assert booked(state).nodes == {"n0", "n2", "n3"}
    state = limited(20, booking(whole=True, count=3, **A))
    run_pass(state, 1)
    assert booked(state).reason == "OverLimit"


def test_a_booking_whose_node_has_gone_still_counts_and_moves_under_a_lowered_limit():
    state = limited(4, booking(on=["n0"], **A))
    state.apply(Deleted(Node, "n0"))
    assert not where(state, pod(gpus=1, **A))
    run_pass(state, 1)
    assert booked(state).nodes == {"n1"}


@pytest.mark.parametrize(
    ("limits", "asked", "named"),
    [
        ({"maxDuration": "1h"}, {"duration": hours(2)}, "limit of 1h of team a (bookings.maxDuration)"),
        ({"maxDuration": "1h"}, {}, "has no end"),
        ({"maxAhead": "1h"}, {"start": hours(3)}, "limit of 1h of team a (bookings.maxAhead)"),
        ({"maxHours": {GPU: 15}}, {"duration": hours(2)}, "limit of 15 nvidia.com/gpu hours"),
        ({"maxHours": {GPU: 15}}, {}, "maxHours"),
    ],
)
def test_the_limits_on_bookings(limits, asked, named):
    state = lab(booking(**asked, **A), bookings=limits)
    run_pass(state, 0)
    assert (booked(state).reason, booked(state).assignments) == ("OverLimit", ())
    assert named in booked(state).message


def test_time_alone_lifts_the_limits_on_hours_and_on_booking_ahead():
    first = booking("first", on=["n0"], start=0, duration=hours(2), **A)
    state = lab(first, booking(start=hours(5), duration=hours(1), **A), bookings={"maxHours": {GPU: 20}})
    assert run_pass(state, 0, RequeueAt) == [RequeueAt(hours(0.5))]
    run_pass(state, hours(0.5))
    assert booked(state).assignments

    state = lab(booking(start=hours(5), **A), bookings={"maxAhead": "1h"})
    assert run_pass(state, 0, RequeueAt) == [RequeueAt(hours(4))]
    run_pass(state, hours(4))
    assert booked(state).assignments


@pytest.mark.parametrize(
    "spec", [{"limits": [gpu_limit(8)]}, {"bookings": {"maxDuration": "2h"}}, {"bookings": {"maxHours": {GPU: 30}}}]
)
def test_an_extension_past_a_limit_leaves_the_old_end(spec):
    first = booking(on=["n0"], start=0, duration=hours(1), **A)
    later = booking("later", on=["n1"], start=hours(2), duration=hours(1), **A)
    state = lab(replace(first, duration=hours(3)), later, **spec)
    run_pass(state, 1)
    assert (booked(state).end, booked(state).reason) == (hours(1), "NotExtended")
    assert "limit" in booked(state).message


BORROWS = {"berth": {"interruptible": "true"}}


def test_an_interruptible_owner_does_not_borrow_in_its_booking_where_nothing_interrupts_it():
    state = limited(4, booking(gpus=0, cpu=1, on=["n0"], **A))
    assert feasible(state, owner(gpus=8, **BORROWS, **A)) == {"n1", "n2", "n3"}
    assert where(state, owner(gpus=4, **BORROWS, **A)) == "n0"

    members = gang(2, gpus=4, labels={"run": "big"}, **BORROWS, **A)
    state = limited(4, booking(gpus=0, cpu=2, on=["n0"], **A), *members, nodes=1)
    run_pass(state, 1)
    assert not state.assumed


@pytest.mark.parametrize(("later_start", "starts"), [(hours(2), False), (hours(3), True)])
def test_a_gang_of_owners_counts_until_its_bookings_end_in_what_that_does_not_name(later_start, starts):
    own = booking(gpus=0, cpu=2, on=["n0"], duration=hours(3), **A)
    later = booking("later", owners="others", on=["n1"], start=later_start, **A)
    members = gang(2, gpus=2, labels={"run": "big"}, berth={"duration": "1h"}, **A)
    state = limited(10, own, later, *members)
    run_pass(state, 1)
    assert ([each.node for each in state.assumed.values()] == ["n0", "n0"]) == starts


def test_a_hold_on_the_limit_lapses_if_its_workload_finds_no_nodes():
    services = [pod(gpus=1, on=f"n{i}", controller=REPLICA_SET) for i in range(4)]
    state = limited(8, *services, timed("1h", name="old", gpus=4, on="n0", **A), waiting("big", gpus=8, **A))
    small = pod(gpus=1, created=50, **A)
    run_pass(state, 200)
    state.apply(Deleted(Pod, "old"))
    run_pass(state, 300)
    assert not where(state, small, now=300)
    run_pass(state, 300 + 3600)
    assert where(state, small, now=300 + 3600)
