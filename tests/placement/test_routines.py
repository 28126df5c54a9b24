"""Work that rests would have done nothing, and work that a change does not concern is left to rest."""

from collections import Counter

import pytest
from msgspec.structs import replace

from extender.model.actions import Pause, RequeueAt, WriteReservation
from extender.model.events import Deleted, Upserted
from extender.model.maintenance import Drain
from extender.model.pod import Pod
from extender.model.selectors import Labels
from extender.model.times import FOREVER
from extender.placement.autoscaling.scale_down import guard_change
from extender.placement.bookings import lifecycle as bookings
from extender.placement.bookings import refusals
from extender.placement.bookings.grants import first_grant
from extender.placement.bookings.risk import overfilled_nodes
from extender.placement.maintenance import lifecycle as windows
from extender.placement.routines import Agenda, Routine
from extender.placement.steps import run_to_end
from extender.state.news import is_news
from tests.builders import booking, cluster, node, pod, run_pass, see, timed, waiting, window
from tests.world import World, patched

NOW = 1000


class Audit:
    """Runs whatever a pass leaves out, at the moment when it does."""

    def __init__(self, monkeypatch):
        self.is_on, self.skipped = False, Counter()
        run_routine, run_agenda, stands = Routine.run, Agenda.run, refusals._stands

        def routine(self_, state, now, work, inputs=None):
            actions = yield from recorded(run_routine(self_, state, now, work, inputs))
            if self.is_on and work.gi_frame:
                self.check("routine", work, actions)

        def agenda(self_, state, now, *, keys, work, **options):
            worked = set()

            def noted(key):
                worked.add(key)
                return work(key)

            actions = yield from recorded(run_agenda(self_, state, now, keys=keys, work=noted, **options))
            if self.is_on and is_idle(actions):
                for key in set(keys()) - worked:
                    self.check("agenda", work(key), actions)

        def checked_stands(state, each, refusal, now):
            holds = stands(state, each, refusal, now)
            if holds and self.is_on and refusal.load != state.profiles.load_version:
                self.skipped["search"] += 1
                assert run_to_end(first_grant(state, each, now)) == refusal.judgement
            return holds

        monkeypatch.setattr(Routine, "run", routine)
        monkeypatch.setattr(Agenda, "run", agenda)
        monkeypatch.setattr(refusals, "_stands", checked_stands)

    def check(self, kind, work, instead):
        self.skipped[kind] += 1
        actions = list(work)
        assert is_idle(actions), "work was left out that had something to do"
        assert next_time(instead) <= next_time(actions), "a timer was lost"


def recorded(work):
    actions = []
    for action in work:
        actions.append(action)
        yield action
    return actions


def is_idle(actions):
    return all(isinstance(action, Pause | RequeueAt) for action in actions)


def next_time(actions):
    return min((action.at for action in actions if isinstance(action, RequeueAt)), default=FOREVER)


@pytest.mark.parametrize("first_seed", range(0, 12, 4))
def test_whatever_is_left_out_would_have_done_nothing(first_seed, monkeypatch):
    audit = Audit(monkeypatch)
    for seed in range(first_seed, first_seed + 4):
        print("seed", seed)
        world = World(seed)
        for turn in range(72):
            if turn % 12 == 0:
                world.add_booking()
            world.now += world.pick(0, 0, 0, 1, 5, 20)
            world.pick(world.happen, world.happen, world.relabel_pod, world.add_foreign_pod, world.end_pod)()
            disturbance = world.pick(0, 0, 0, 0.1)
            audit.is_on = not disturbance
            world.run_pass(disturbance)
            state = world.state
            for each in world.nodes():
                if change := guard_change(state, each):
                    see(state, replace(each, annotations=patched(each.annotations, change.annotations)))
            assert run_to_end(overfilled_nodes(state.fork(), world.now)) <= run_to_end(
                overfilled_nodes(state, world.now)
            )
    assert audit.skipped["routine"] > 30
    assert audit.skipped["agenda"] > 30
    assert audit.skipped["search"]


@pytest.fixture
def looked_at(monkeypatch):
    """The names of the bookings and windows that passes work on."""
    names = []

    def note(module, function):
        original = getattr(module, function)

        def noted(state, subject, *rest):
            names.append(subject.name)
            return original(state, subject, *rest)

        monkeypatch.setattr(module, function, noted)

    note(bookings, "_reconciled")
    note(bookings, "first_grant")
    note(windows, "_progress_of")
    return names


def at_rest(*objects):
    state = cluster(*(node(name, gpus=8) for name in "abc"), *objects)
    for _ in range(3):
        run_pass(state, NOW)
    return state


RUNNING = pod("p", on="a", gpus=1, started=NOW)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        pytest.param(Upserted(replace(RUNNING, labels=Labels({"x": "y"}))), [], id="a label"),
        pytest.param(Upserted(replace(RUNNING, labels=Labels({"run": "big"}))), ["on-a"], id="an owner's label"),
        pytest.param(Upserted(timed(60, on="b", gpus=1, started=NOW)), ["on-b"], id="a start on a booked node"),
        pytest.param(Upserted(timed(60, on="c", gpus=1, started=NOW)), [], id="a start elsewhere"),
        pytest.param(Upserted(pod(on="c", gpus=1, started=NOW)), ["late"], id="a start in the way of a refused one"),
        pytest.param(Deleted(Pod, "p"), ["on-a"], id="an end"),
        pytest.param(Upserted(waiting(gpus=9, since=NOW)), [], id="a waiting pod"),
    ],
)
def test_a_change_of_a_pod_wakes_only_what_it_concerns(change, expected, looked_at):
    booked = [booking(f"on-{name}", gpus=4, on=[name], start=NOW - 100, duration=9000) for name in "ab"]
    late = booking("late", count=4, start=NOW + 500, duration=60)
    state = at_rest(
        RUNNING, pod("stays", on="a", gpus=1), *booked, late, window(on="abc", start=NOW + 90000, drain=Drain())
    )
    looked_at.clear()
    state.apply(change)
    run_pass(state, NOW + 1)
    assert looked_at == expected


def test_a_waiting_owner_ends_a_booking_s_idleness_and_its_going_begins_it_again():
    state = at_rest(booking(on=["a"], start=NOW, duration=9000, release_after=600))
    see(state, waiting("owner", gpus=8, labels={"run": "big"}, since=NOW))
    assert run_pass(state, NOW + 1, WriteReservation)[0].reservation.status.idle_since is None
    for _ in range(3):
        run_pass(state, NOW + 1)
    state.apply(Deleted(Pod, "owner"))
    assert run_pass(state, NOW + 2, WriteReservation)[0].reservation.status.idle_since == NOW + 2


def test_only_a_version_that_differs_is_news():
    objects = [node("a"), RUNNING, queued := waiting()]
    state = cluster(*objects)
    assert not any(is_news(state, Upserted(each)) for each in objects)
    changed = [node("a", cordoned=True), replace(RUNNING, finished=True), replace(queued, nominated="a"), pod()]
    assert all(is_news(state, Upserted(each)) for each in changed)
    assert not is_news(state, Upserted(replace(queued, message="x")))


def test_a_running_pods_label_is_news_only_if_something_selects_by_it():
    state = at_rest(booking(on=[RUNNING.node], gpus=4, start=NOW, duration=9000), RUNNING)
    assert not is_news(state, Upserted(replace(RUNNING, labels=Labels({"other": "x"}))))
    assert is_news(state, Upserted(replace(RUNNING, labels=Labels({"run": "big"}))))
