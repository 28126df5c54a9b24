"""Each of the soak's checks, on a made-up history that keeps its promise and on one that breaks it."""

import ast
from copy import deepcopy
from pathlib import Path

import pytest

from e2e.soak import checks
from e2e.soak.checks.checker import Checker
from e2e.soak.checks.idleness import PATIENCE
from e2e.soak.checks.starvation import TURNOVERS
from extender.model.times import format_time
from extender.sandbox.objects import booking, budget, custom, node, pod, team

POOL = {"pool": "gpu"}
GUEST = {"interruptible": "true"}
EVICTED = {"type": "DisruptionTarget", "status": "True", "reason": "EvictionByEvictionAPI"}


class History:
    """Nodes a to d, of 8 GPUs each."""

    def __init__(self):
        self.checker, self.now = Checker(), 1_800_000_000
        for name in "abcd":
            self.show("nodes", node(name, gpus=8, labels=POOL))

    def show(self, kind, thing, **status):
        """Gives the thing, with what the API server would add."""
        thing, name = deepcopy(thing), thing["metadata"]["name"]
        added = {"namespace": "lab", "uid": name, "generation": 1, "creationTimestamp": format_time(self.now)}
        thing["metadata"] = added | thing["metadata"]
        thing["status"] = thing.get("status", {}) | status
        self.checker.observe(self.now, kind, name, thing)
        return thing

    def add_pod(self, name, gpus, on=None, priority=0, **options):
        made = pod(name, nodeName=on, nodeSelector=POOL, priority=priority, **options)
        made["spec"]["containers"][0]["resources"]["requests"]["nvidia.com/gpu"] = str(gpus)
        status = {"phase": "Running", "startTime": format_time(self.now)} if on else {"phase": "Pending"}
        return self.show("pods", made, **status)

    def finish(self, running):
        ended = {"type": "Ready", "lastTransitionTime": format_time(self.now)}
        self.show("pods", running, phase="Succeeded", conditions=[ended])

    def evict(self, running):
        self.show("pods", running, conditions=[EVICTED])

    def book(self, name, on, *, after=100):
        span = {"start": format_time(self.now + after), "end": format_time(self.now + after + 900)}
        self.show("reservations", booking(name), phase="Booked", placements=[{"slot": 0, "node": on}], **span)

    def hold(self, holder, on):
        hold = custom("Reservation", f"berth-hold-{holder}", slots=[{"count": 1, "requests": {"cpu": "1"}}])
        hold["metadata"]["labels"] = {"berth.dev/kind": "hold"}
        self.show("reservations", hold, placements=[{"slot": 0, "node": on, "pods": [holder]}])

    @property
    def broken(self):
        return [promise for promise, _ in self.checker.findings.violations]


@pytest.fixture
def history():
    return History()


def test_the_checks_import_nothing_of_berth():
    trees = [ast.parse(path.read_text()) for path in Path(checks.__file__).parent.glob("*.py")]
    statements = [each for tree in trees for each in ast.walk(tree) if isinstance(each, ast.Import | ast.ImportFrom)]
    modules = {getattr(each, "module", None) or alias.name for each in statements for alias in each.names}
    own = {name for name in modules if name.startswith(("extender", "e2e", "tests", "bench"))}
    assert own
    assert all(name.startswith("e2e.soak.checks.") for name in own)


@pytest.mark.parametrize(("gpus", "broken"), [(4, []), (5, ["overfilled"])])
def test_a_node_is_overfilled(history, gpus, broken):
    history.add_pod("first", 4, on="a")
    history.add_pod("second", gpus, on="a")
    assert history.broken == broken


@pytest.mark.parametrize(("duration", "broken"), [("90", []), ("200", ["booked room given away"])])
def test_a_stranger_runs_into_a_booking(history, duration, broken):
    history.book("big", on="a")
    history.add_pod("stranger", 1, on="a", berth={"duration": duration})
    assert history.broken == broken


@pytest.mark.parametrize(("limit", "broken"), [(12, []), (11, ["bound past a limit"])])
@pytest.mark.parametrize("is_later", [False, True], ids=["now", "once its booking begins"])
def test_a_binding_passes_a_limit(history, limit, is_later, broken):
    history.show("teams", team("lab", "lab", gpus=limit))
    if is_later:
        history.book("big", on="a")
    else:
        history.add_pod("first", 8, on="a")
    history.add_pod("second", 4, on="b")
    assert history.broken == broken


@pytest.mark.parametrize(("duration", "broken"), [("90", []), ("200", ["granted past a limit"])])
def test_a_grant_passes_a_limit(history, duration, broken):
    history.show("teams", team("lab", "lab", gpus=8))
    history.add_pod("running", 1, on="b", berth={"duration": duration})
    history.book("big", on="a")
    assert history.broken == broken


@pytest.mark.parametrize(
    ("victim", "held", "broken"),
    [
        pytest.param({"gpus": 8, "berth": GUEST}, "a", [], id="rightly"),
        pytest.param({"gpus": 8}, "a", ["evicted without a rule"], id="though it is not interruptible"),
        pytest.param({"gpus": 8, "berth": GUEST}, "b", ["needless eviction"], id="from a node that nobody waits for"),
        pytest.param({"gpus": 4, "berth": GUEST}, "a", ["needless eviction"], id="from a node that had room"),
    ],
)
def test_a_pod_is_evicted(history, victim, held, broken):
    running = history.add_pod("victim", on="a", **victim)
    history.add_pod("holder", 4)
    history.hold("holder", on=held)
    history.evict(running)
    history.now += 3
    history.add_pod("later", 1)
    assert history.broken == broken


def test_an_eviction_may_overtake_the_binding_that_made_it_needed(history):
    running = history.add_pod("victim", 4, on="a", berth=GUEST)
    history.add_pod("holder", 4)
    history.hold("holder", on="a")
    history.evict(running)
    history.add_pod("counted", 1, on="a")
    history.now += 3
    history.add_pod("later", 1)
    assert history.broken == []


def test_a_hold_leaves_its_victim_exiting_and_evicts_another(history):
    victims = {name: history.add_pod(f"on-{name}", 8, on=name, berth=GUEST) for name in "ab"}
    history.add_pod("holder", 4)
    for name, victim in victims.items():
        history.hold("holder", on=name)
        history.evict(victim)
    assert history.checker.findings.violations == [("needless eviction", "on-b: its hold has left on-a exiting")]


@pytest.mark.parametrize(("least", "broken"), [(0, []), (1, ["budget broken"])])
def test_an_eviction_breaks_a_budget(history, least, broken):
    history.show("poddisruptionbudgets", budget("web", minAvailable=least))
    served = history.add_pod("served", 8, on="a", berth=GUEST, labels={"app": "web"})
    history.add_pod("holder", 4)
    history.hold("holder", on="a")
    history.evict(served)
    assert history.broken == broken


@pytest.mark.parametrize(("duration", "broken"), [("3600", []), ("20", ["left waiting"])])
def test_room_stands_idle_before_a_booking(history, duration, broken):
    for name in "abcd":
        history.book(f"on-{name}", on=name)
    history.add_pod("waiting", 1, berth={"duration": duration})
    for now in (history.now, history.now + PATIENCE + 1):
        history.checker.idleness.check(now)
    assert history.broken == broken


@pytest.mark.parametrize(("later", "broken"), [(PATIENCE, []), (PATIENCE + 1, ["left waiting"])])
def test_room_stands_idle_for_a_gang_from_when_its_last_member_fits(history, later, broken):
    for name in "bcd":
        history.add_pod(f"on-{name}", 8, on=name)
    in_the_way = history.add_pod("on-a", 4, on="a")
    for name in ("first", "second"):
        history.add_pod(name, 4, labels={"berth.dev/gang": "pair"}, berth={"gang-size": "2"})
    history.checker.idleness.check(history.now - 100)
    history.finish(in_the_way)
    for now in (history.now, history.now + later):
        history.checker.idleness.check(now)
    assert history.broken == broken


@pytest.mark.parametrize(("more", "broken"), [(0, []), (1, ["starved"])])
def test_younger_pods_keep_passing_the_oldest(history, more, broken):
    history.add_pod("oldest", 8)
    history.checker.starvation.check()
    for number in range(TURNOVERS * 4 + more):
        history.finish(history.add_pod(f"younger-{number}", 8, on="a"))
    history.checker.starvation.check()
    assert history.broken == broken


@pytest.mark.parametrize(("younger_by", "broken"), [(0, []), (1, ["starved"])])
def test_work_of_the_same_second_may_go_first(history, younger_by, broken):
    history.add_pod("oldest", 8)
    history.now += younger_by
    history.add_pod("other", 8)
    for number in range(TURNOVERS * 4 + 1):
        history.checker.starvation.check()
        history.finish(history.add_pod("other" if number == 4 else f"younger-{number}", 8, on="a"))
    history.checker.starvation.check()
    assert history.broken == broken


@pytest.mark.parametrize(("taker", "broken"), [("booking", []), ("fault", []), ("rival", ["starved"])])
def test_the_wait_begins_again_only_if_a_booking_or_a_fault_takes_the_held_node(history, taker, broken):
    history.add_pod("oldest", 8)
    history.hold("oldest", on="b")
    for number in range(TURNOVERS * 4 + 1):
        if number == 4:
            {
                "booking": lambda: history.book("night", on="b"),
                "fault": lambda: history.show("nodes", node("b", gpus=8, labels=POOL, unschedulable=True)),
                "rival": lambda: (history.hold("rival", on="b"), history.hold("oldest", on="c")),
            }[taker]()
        history.finish(history.add_pod(f"younger-{number}", 8, on="a"))
        history.checker.starvation.check()
    assert history.broken == broken


@pytest.mark.parametrize("excuse", ["priority", "bookings"])
def test_priorities_and_bookings_may_keep_the_oldest_waiting(history, excuse):
    history.add_pod("oldest", 8)
    if excuse == "priority":
        history.add_pod("urgent", 8, priority=9)
    else:
        history.book("night", on="b")
        history.show("teams", team("lab", "lab", gpus=15))
    for number in range(TURNOVERS * 4 + 1):
        history.finish(history.add_pod(f"younger-{number}", 8, on="a", berth=GUEST))
    history.checker.starvation.check()
    assert history.broken == []


@pytest.mark.parametrize(("reported", "broken"), [(16_160, []), (16_161, ["usage wrong"]), (15_839, ["usage wrong"])])
def test_usage_is_off(history, reported, broken):
    running = history.add_pod("train", 8, on="a")
    history.now += 2000
    history.finish(running)
    history.checker.usage.check({"lab": reported})
    assert history.broken == broken


@pytest.mark.parametrize(("reported", "broken"), [(16_000, []), (0, ["usage wrong"])])
def test_a_pod_is_failed_since_its_node_has_gone(history, reported, broken):
    running = history.add_pod("train", 8, on="a")
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": format_time(history.now)}
    history.now += 2000
    history.show("pods", running, phase="Failed", conditions=[ready])
    history.checker.usage.check({"lab": reported})
    assert history.broken == broken


def test_things_are_left_at_the_end(history):
    began = history.now
    history.now += 1
    history.add_pod("member", 1, on="a", labels={"app": "half"}, berth={"gang-size": "2"})
    history.hold("gone", on="b")
    history.show("nodes", node("cordoned", unschedulable=True))
    history.checker.check_the_end()
    history.checker.check_idle_since(began)
    assert history.checker.findings.violations == [
        ("gang partly bound", "half"),
        ("left behind", "berth-hold-gone"),
        ("left behind", "cordoned"),
        ("written to while idle", "cordoned"),
    ]
