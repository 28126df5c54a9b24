"""Each promise is broken on purpose, to show that its check notices."""

from functools import partial

import pytest
from msgspec.structs import replace

from extender.model.pod import ANYWHERE, Pod
from extender.placement import stack
from extender.placement.autoscaling import scale_down
from extender.placement.filters import pod_rules, resources
from extender.placement.filters.teams import refuse_over_limits
from extender.placement.holds.lifecycle import Holds
from extender.state.ledger import Ledger
from tests.histories.history import History

PLACEMENT = "extender.placement."


def nothing(*_, **__):
    return iter(())


def without_limits(patch):
    patch(stack, "FILTERS", tuple(each for each in stack.FILTERS if each is not refuse_over_limits))


def only_adding(guard_change):
    return lambda state, node: None if node.annotations else guard_change(state, node)


def with_late_ends(change):
    return lambda ledger, late: change(ledger, replace(late, at=late.at + 10 * (late.by.used < 0)))


SABOTAGE = {
    "room is not counted": ("overfilled", [], lambda patch: patch(stack, "CAPACITY_FILTERS", ())),
    "pods ignore bookings": (
        "booked room given away",
        ["bookings"],
        lambda patch: patch(stack, "CAPACITY_FILTERS", (pod_rules.refuse_by_pod_rules, resources.refuse_full)),
    ),
    "plans never lapse": (
        "gang partly bound",
        ["gangs", "refusals"],
        lambda patch: patch(PLACEMENT + "gangs.lifecycle._lapse", nothing),
    ),
    "budgets are ignored": (
        "budget broken",
        ["windows"],
        lambda patch: patch(PLACEMENT + "eviction.budgets.budgets_over", lambda *_: []),
    ),
    "every pod is interruptible": (
        "evicted without a rule",
        ["bookings"],
        lambda patch: patch(Pod, "is_interruptible", property(lambda pod: bool(pod.node))),
    ),
    "pods ignore limits": ("bound past a limit", ["teams"], without_limits),
    "bookings ignore limits": (
        "granted past a limit",
        ["teams", "bookings"],
        lambda patch: patch(PLACEMENT + "bookings.limits.allowances", lambda *_, **__: []),
    ),
    "all who may go are evicted": (
        "needless eviction",
        [],
        lambda patch: patch(PLACEMENT + "eviction.victims._fewest", lambda candidates, _: candidates),
    ),
    "gangs are not served": (
        "left waiting",
        ["gangs"],
        lambda patch: patch(PLACEMENT + "queue.serve.whole_gang", lambda *_: None),
    ),
    "ends are booked late": (
        "usage wrong",
        ["teams"],
        lambda patch: patch(Ledger, "_change", with_late_ends(Ledger._change)),
    ),
    "guards stay on nodes": (
        "left behind",
        ["bookings"],
        lambda patch: patch(scale_down, "guard_change", only_adding(scale_down.guard_change)),
    ),
}


@pytest.mark.parametrize(("promise", "features", "sabotage"), SABOTAGE.values(), ids=SABOTAGE)
def test_a_check_notices_when(promise, features, sabotage, monkeypatch):
    sabotage(monkeypatch.setattr)
    assert any(promise in History(seed, features).run().violations for seed in range(20))


@pytest.mark.parametrize(("has_holds", "broken"), [(True, []), (False, ["starved"])])
def test_a_check_notices_when_small_pods_starve_a_large_one(has_holds, broken, monkeypatch):
    if not has_holds:
        monkeypatch.setattr(Holds, "are_all_given", lambda _: True)
    history = History(2, [])
    nodes = len(history.store.nodes)
    plain = {"namespace": "red", "gpus": 0, "run": 240, "berth": {"duration": 240}, "node_requirements": ANYWHERE}
    for number in range(12 * nodes):
        history.cluster.after(number * 110 // nodes, partial(history.workloads.add_bare_pod, cpu=8, **plain))
    history.cluster.after(240, partial(history.workloads.add_bare_pod, cpu=16, **plain))
    assert list(history.play(1400).violations) == broken
