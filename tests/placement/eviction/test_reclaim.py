"""Evictions are the fewest that start the waiting work, however long the victims take to exit."""

from itertools import product
from random import Random

import pytest
from msgspec.structs import replace

from extender.model.actions import Evict, Nominate, PostEventOnce, RequeueAt, WriteReservation
from extender.model.events import Assumed, Deleted, NodeBackedOff
from extender.model.pod import Pod
from extender.model.records import DisruptionBudget
from extender.model.reservation import Kind, Reservation
from extender.model.selectors import selector_of
from extender.placement.eviction.overdue import announce_overdue
from tests.builders import (
    JOB,
    apply,
    booking,
    cluster,
    gang,
    node,
    owner,
    pod,
    policy,
    run_pass,
    see,
    status,
    timed,
    waiting,
    where,
)

GUEST = {"berth": {"interruptible": "true"}, "grace": 30}
OVERDUE = {"berth": {"duration": 1}, "grace": 30}
EAGER = policy(holds={"after": 0})
NOW = 100


def full(*sizes_by_node, manner=GUEST, **options):
    """Nodes n0, n1, ... of 8 GPUs, each with pods of these sizes."""
    objects = []
    for number, sizes in enumerate(sizes_by_node):
        objects.append(node(f"n{number}", cpu=64, gpus=8))
        objects += [pod(f"v{number}-{i}", gpus=n, on=f"n{number}", **manner, **options) for i, n in enumerate(sizes)]
    return objects


def restarted(state):
    """What a new Berth lists."""
    return cluster(EAGER, *filter(None, state.nodes.nodes), *state.pods.values(), *state.reservations.live.values())


def play(state, until, *, exit_after=6, restart=False, step=1):
    """Run passes, with victims that take a while to exit. Gives the names of the evicted, and of the started."""
    evicted, started, exits = [], [], {}
    for now in range(NOW, NOW + until, step):
        for uid in [uid for uid, time in exits.items() if time <= now and uid in state.pods]:
            state.apply(Deleted(Pod, uid))
        for action in run_pass(state, now) + run_pass(state, now):
            if isinstance(action, Evict):
                evicted.append(action.pod.name)
                exits[action.pod.uid] = now + exit_after
                see(state, replace(action.pod, deleted_by=now + (action.grace or action.pod.grace), evicted=True))
            elif isinstance(action, Nominate):
                started.append(action.pod.name)
                see(state, replace(action.pod, node=action.node, started=now))
        state = restarted(state) if restart else state
    return sorted(evicted), sorted(started)


@pytest.mark.parametrize("restart", [False, True], ids=["steady", "restarted every second"])
@pytest.mark.parametrize("manner", [GUEST, OVERDUE], ids=["interruptible", "overdue"])
@pytest.mark.parametrize(
    ("waiters", "evictions"),
    [
        pytest.param([waiting(gpus=8)], 1, id="one pod"),
        pytest.param([waiting(gpus=8) for _ in range(6)], 6, id="more pods than may hold"),
        pytest.param([waiting(gpus=2) for _ in range(6)], 2, id="pods that share what one victim frees"),
        pytest.param(gang(3, gpus=8), 3, id="a gang"),
        pytest.param(gang(4, gpus=4), 2, id="a gang whose members share nodes"),
    ],
)
def test_slow_victims_bring_no_more_evictions(waiters, evictions, manner, restart):
    evicted, started = play(cluster(EAGER, *full(*[[8]] * 10, manner=manner), *waiters), 20, restart=restart)
    assert (len(evicted), started) == (evictions, sorted(each.name for each in waiters))


@pytest.mark.parametrize("waiters", [[waiting(gpus=8)], gang(2, gpus=8)], ids=["pod", "gang"])
def test_victims_are_waited_for_through_a_grace_period_of_an_hour(waiters):
    state = cluster(EAGER, *full(*[[8]] * 5, manner={"berth": {"duration": 1}, "grace": 3600}, started=-9999), *waiters)
    evicted, started = play(state, 3700, exit_after=3590, step=10)
    assert len(evicted) == len(started) == len(waiters)


def test_a_victim_that_outstays_its_grace_period_is_given_up_on():
    state = cluster(EAGER, *full([8], [8], [8]), waiting(gpus=8))
    assert play(restarted(state), 60, exit_after=999)[0] == ["v0-0"]
    assert play(state, 62, exit_after=999)[0] == ["v0-0", "v1-0"]


def test_a_pod_takes_the_node_with_the_fewest_victims():
    assert play(cluster(EAGER, *full([1] * 8, [2, 2, 4], [4, 4], [2] * 4), waiting(gpus=8)), 9)[0] == ["v2-0", "v2-1"]


def test_a_pod_that_is_about_to_exit_anyway_is_waited_for():
    leaver = pod(gpus=8, on="z", deleted_by=NOW + 30)
    assert play(cluster(EAGER, *full([8]), node("z", gpus=8), leaver, waiting(gpus=8)), 9) == ([], [])


def test_a_small_senior_leaves_the_room_that_a_large_junior_has_cleared():
    kept = [pod(gpus=4, on="n0")]
    state = cluster(EAGER, *full([4], [8]), *kept, waiting("small", gpus=4), waiting("large", gpus=8, since=2))
    assert play(state, 1)[0] == ["v0-0", "v1-0"]
    state.apply(Deleted(Pod, "v1-0"))
    assert [(each.pod.name, each.node) for each in run_pass(state, NOW + 2, Nominate)] == [("large", "n1")]


@pytest.mark.parametrize("seed", range(40))
def test_a_gang_evicts_as_few_as_brute_force_would(seed):
    random = Random(seed)
    sizes = [random.choice([[8], [4, 4], [4, 2, 2], [2] * 4, [1] * 6, [4, 1, 1], [6]]) for _ in range(4)]
    gpus, members = random.choice([(2, 7), (4, 3), (8, 2), (3, 4)])

    def victims_on(pods, count):
        return next(n for n in range(len(pods) + 1) if 8 - sum(pods[n:]) >= count * gpus)

    spreads = (each for each in product(range(8 // gpus + 1), repeat=4) if sum(each) == members)
    fewest = min(sum(map(victims_on, sizes, spread)) for spread in spreads)
    evicted, started = play(cluster(EAGER, *full(*sizes), *gang(members, gpus=gpus)), 9)
    assert (len(evicted), len(started)) == (fewest, members)


def test_a_job_does_not_evict_its_own_overdue_tasks():
    tasks = full([8], [8], manner=OVERDUE, controller=JOB)
    state = cluster(EAGER, *tasks, waiting("queued", gpus=8, controller=JOB))
    assert play(state, 9) == ([], [])
    assert [hold.status.start for hold in state.reservations.by_kind[Kind.HOLD].values()] == [None]
    see(state, node("z", gpus=8), pod("stranger", gpus=8, on="z", **OVERDUE))
    assert play(state, 9) == (["stranger"], ["queued"])


def test_nobody_is_evicted_where_a_budget_would_keep_another_victim():
    guarded = full([4, 4], labels={"app": "x"})
    state = cluster(
        EAGER, *guarded, DisruptionBudget("default/x", "default", selector_of({"app": "x"}), 1), waiting(gpus=8)
    )
    assert play(state, 20) == ([], [])
    see(state, booking(on=["n0"], start=0), waiting(gpus=8, labels={"run": "big"}))
    assert play(state, 20) == ([], [])


def test_nobody_is_evicted_for_a_pod_whose_volume_claim_is_missing():
    assert play(cluster(EAGER, *full([8]), waiting(gpus=8, volume_claims=("absent",))), 9) == ([], [])


def test_a_pod_that_is_rejected_where_it_has_evicted_backs_off():
    state = cluster(EAGER, *full([8], [8]), waiting("picky", gpus=8))
    assert len(run_pass(state, NOW, Evict)) == 1
    state.apply(Deleted(Pod, "v0-0"))
    state.apply(NodeBackedOff("picky", "n0", NOW + 1))
    see(state, pod(gpus=8, on="n0"))
    assert run_pass(state, NOW + 600, (Evict, RequeueAt)).count(RequeueAt(NOW + 601)) == 1
    assert not state.evictions.asked
    assert len(run_pass(state, NOW + 601, Evict)) == 1


@pytest.mark.parametrize(
    ("victim", "others", "message"),
    [
        (GUEST, [waiting("big", gpus=8)], "since it is interruptible. That makes room for pod big."),
        (OVERDUE, gang(1, gpus=8, priority=5), "since it is overdue. That makes room for gang g."),
        ({}, gang(1, gpus=8, priority=5), "since its priority, 0, is below the gang's 5. That makes room for gang g."),
        (
            OVERDUE,
            [booking(on=["n0"]), waiting("mine", gpus=8, labels={"run": "big"})],
            "Evicted for Reservation b, since it is overdue. That makes room for pod mine.",
        ),
        (
            GUEST,
            [waiting("secret", gpus=8, namespace="other")],
            "Evicted for a Reservation, since it is interruptible. That makes room for a pod of another namespace.",
        ),
    ],
)
def test_an_eviction_gives_its_one_cause_and_who_gains(victim, others, message):
    state = cluster(EAGER, *full([8], manner=victim), *others)
    assert [each.message[-len(message) :] for each in run_pass(state, NOW, Evict)] == [message]


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"berth": {"duration": 1}, "grace": 86400, "started": -90000}, id="overdue"),
        pytest.param(GUEST | {"deleted_by": NOW + 86400}, id="deleted with a long grace period"),
    ],
)
def test_a_day_of_grace_keeps_no_owner_from_its_booking(options):
    state = cluster(*full([8], manner=options), booking(on=["n0"]), waiting(gpus=8, labels={"run": "big"}))
    assert [each.grace for each in run_pass(state, NOW, Evict)] == [600]
    assert not run_pass(state, NOW + 1, Evict)


@pytest.mark.parametrize(
    "others",
    [[waiting(gpus=8)], gang(1, gpus=8), [booking(on=["n0"]), waiting(gpus=8, labels={"run": "big"})]],
    ids=["hold", "gang", "booking"],
)
def test_reported_evictions_name_only_who_would_have_gone(others):
    state = cluster(policy(holds={"after": 0}, evictions="Reported"), *full([8], [8], [8]), *others)
    actions = [action for now in range(NOW, NOW + 900, 20) for action in run_pass(state, now, (Evict, PostEventOnce))]
    assert [(each.reason, each.pod.name) for each in actions] == [
        ("WouldEvict", "v0-0"),
        ("WouldEvictOthers", others[-1].name),
    ]
    assert not state.reservations.by_kind[Kind.GANG]
    see(state, EAGER)
    assert len(run_pass(state, NOW + 2000, Evict)) == 1


def announced(state, now):
    found = []
    for action in announce_overdue(state, now):
        apply(state, action)
        found += [action.message] if isinstance(action, PostEventOnce) else []
    return found


def test_a_pod_is_told_once_when_it_becomes_overdue():
    state = cluster(node("a"), timed(60, on="a", grace=30), timed(1, on="a", berth={"interruptible": "true"}))
    assert [len(announced(state, now)) for now in (89, 90, 91)] == [0, 1, 0]


def test_an_owner_is_overdue_when_its_booking_ends_whatever_its_own_duration():
    owners = [owner(gpus=4, on="a", berth={"duration": 5}), owner(gpus=4, on="a")]
    state = cluster(node("a", gpus=8), booking(on=["a"], start=0, duration=100), *owners)
    assert announced(state, 99) == []
    run_pass(state, 100)
    assert ["Reservation b ended" in message for message in announced(state, 100)] == [True, True]


def test_a_senior_counts_on_what_a_juniors_victim_frees():
    state = cluster(EAGER, *full([8], [8]), waiting("junior", gpus=4, since=2))
    assert len(run_pass(state, NOW, Evict)) == 1
    see(state, waiting("senior", gpus=4))
    assert not run_pass(state, NOW + 1, Evict)


BIG = {"run": "big"}
GUARDED = {"labels": {"app": "x"}}


def budget(allowed):
    return DisruptionBudget("default/x", "default", selector_of({"app": "x"}), allowed)


@pytest.mark.parametrize("booked", [[], [booking(on=["n0"], start=0)]], ids=["holders", "owners"])
@pytest.mark.parametrize(("pods", "asked", "victim"), [([2, 6], [2, 4], "v0-1"), ([1, 1, 1, 1, 4], [1] * 4, "v0-4")])
def test_a_nodes_victims_are_chosen_for_all_who_wait(pods, asked, victim, booked):
    waiters = [waiting(gpus=gpus, labels=BIG, since=i + 1) for i, gpus in enumerate(asked)]
    evicted, started = play(cluster(EAGER, *full(pods), *booked, *waiters), 20)
    assert (evicted, len(started)) == ([victim], len(asked))


def test_a_gang_behind_a_budget_keeps_no_free_node_idle_for_ever():
    state = cluster(EAGER, *full([8], **GUARDED), budget(0), node("z", gpus=8), *gang(2, gpus=8))
    assert play(state, 3700, step=50) == ([], [])
    assert where(state, timed(60, gpus=1), NOW + 3700) == "z"


@pytest.mark.parametrize(
    ("allowed", "owners"), [(0, gang(2, gpus=4, labels=BIG)), (1, [waiting(gpus=8, labels=BIG)])], ids=["gang", "pod"]
)
def test_a_booking_that_a_budget_blocks_is_at_risk_and_stays_so(allowed, owners):
    state = cluster(*full([4, 4], **GUARDED), budget(allowed), booking(on=["n0"], start=0), *owners)
    play(state, 2)
    assert status(state).risk.reason == "CannotMove"
    writes = [action for now in range(NOW + 2, NOW + 90) for action in run_pass(state, now, WriteReservation)]
    assert Kind.BOOKING not in {each.reservation.kind for each in writes}


def test_a_gang_spends_a_budget_only_once_over_all_its_nodes():
    guarded, others = full([8], [8], **GUARDED), full([8], [8], [8])[4:]
    assert play(cluster(*guarded, *others, budget(1), *gang(2, gpus=8)), 9)[0] == ["v0-0", "v2-0"]


def test_a_gang_that_loses_a_cleared_node_evicts_for_that_member_at_once():
    state = cluster(*full([8], [8], [8]), *gang(2, gpus=8))
    assert play(state, 1)[0] == ["v0-0", "v1-0"]
    see(state, replace(state.nodes.get("n1"), cordoned=True))
    assert [each.pod.name for each in run_pass(state, NOW + 1, Evict)] == ["v2-0"]


def test_a_booking_gives_up_on_a_victim_that_outstays_its_grace_period():
    state = cluster(*full([8], [8]), booking(on=["n0"], start=0), waiting(gpus=8, labels=BIG, priority=-1))
    assert play(state, 62, exit_after=9999)[0] == ["v0-0", "v1-0"]


@pytest.mark.parametrize("waiters", [[waiting(gpus=8)], gang(1, gpus=8)], ids=["pod", "gang"])
@pytest.mark.parametrize(
    "slow", [{}, {"deleted_by": NOW + 86400, "evicted": True}], ids=["running", "evicted by another"]
)
def test_a_victim_with_a_day_of_grace_comes_last(slow, waiters):
    dawdler = full([8], manner={"berth": {"duration": 1}, "grace": 86400, "started": -90000} | slow)
    assert play(cluster(EAGER, *dawdler, *full([8], [4, 4])[2:], *waiters), 9)[0] == ["v1-0", "v1-1"]


@pytest.mark.parametrize(("end", "graces"), [(NOW, [600]), (NOW + 5000, [])], ids=["ended", "under way"])
def test_an_owner_that_terminates_slowly_is_cut_short_only_once_its_booking_has_ended(end, graces):
    leaver = owner(gpus=8, on="a", berth={"duration": 1}, grace=1, deleted_by=NOW + 86400)
    bookings = [booking(on=["a"], start=0, duration=end), booking("next", on=["a"], start=end, owners="other")]
    waiters = [waiting(gpus=8, labels={"run": run}) for run in ("big", "other")]
    state = cluster(policy(holds={"limit": 0}), node("a", gpus=8), leaver, *bookings, *waiters)
    assert [each.grace for each in run_pass(state, NOW, Evict)] == graces


def test_an_owner_whose_booking_is_deleted_goes_by_its_own_duration():
    state = cluster(node("a", gpus=8), booking(on=["a"], start=0), owner(gpus=4, on="a", berth={"duration": 5}))
    assert announced(state, 50) == []
    state.apply(Deleted(Reservation, "default/b"))
    assert len(announced(state, 51)) == 1


def test_nobody_is_evicted_for_room_that_a_hold_is_about_to_give_back():
    first = waiting("first", gpus=8)
    state = cluster(EAGER, *full([8], [8]), first)
    assert len(run_pass(state, NOW, Evict)) == 1
    state.apply(Deleted(Pod, "v0-0"))
    see(state, node("z", gpus=8), waiting("second", gpus=8, since=2))
    state.apply(Assumed(first, "z", NOW))
    assert not run_pass(state, NOW, Evict)
