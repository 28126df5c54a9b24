"""The stack, with its arrays and caches, against the same rules written plainly."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from extender.model.events import Deleted
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.policy import DEFAULT_RULES
from extender.model.resources import GPU
from extender.placement.queries.workload import Workload
from extender.placement.stack import place
from extender.simulate.forecast import forecast
from extender.simulate.replay import replay
from extender.simulate.swf import read_swf
from extender.simulate.trace import Trace
from extender.state.cache import Cache
from tests.builders import booking, cluster, gang, node, pod, see, team, waiting, window
from tests.cli.test_simulate import swf


def plain_choice(nodes, pods, shapes, new, offer):
    def fits(requests, free):
        return all(free[name] >= amount for name, amount in requests)

    def stranded(free):
        return free[GPU] * sum(count for (requests, _), count in shapes if not fits(requests, free))

    scored = []
    for name in offer:
        total, before = Counter(dict(nodes[name].allocatable)), Counter(dict(nodes[name].allocatable))
        for each in pods.values():
            before.subtract(dict(each.requests) if each.node == name else {})
        after = before.copy()
        after.subtract(dict(new.requests))
        if fits(new.requests, before) and all(
            rule.accepts(nodes[name].value(rule.key)) for rule in new.annotations.constraints
        ):
            score = 20 - 10 ** (after["cpu"] / total["cpu"]) - 10 ** (after["memory"] / total["memory"])
            scored.append((stranded(+after) - stranded(+before), -round(score, 9), name))
    return min(scored, default=[""])[-1]


@pytest.mark.parametrize("seed", range(5))
def test_searches_that_are_skipped_or_made_in_parts_would_have_ended_the_same(seed, monkeypatch):
    rng, workload = random.Random(seed), Trace()
    jobs = [(40 * i, rng.choice([5, 100, 400]), rng.randint(1, 4)) for i in range(60)]
    read_swf(swf(*jobs), workload)
    with monkeypatch.context() as patch:
        patch.setattr("extender.placement.timeline.reader.PART", 3)
        quick = replay(workload, "", DEFAULT_RULES).starts
    monkeypatch.setattr(Workload, "exceeds", lambda *_: False)
    monkeypatch.setattr(Cache, "enabled", False)
    assert quick == replay(workload, "", DEFAULT_RULES).starts


def deep_queue(seed):
    """Six nodes, two of them booked later and one due for maintenance, and far more work than they hold."""
    rng = random.Random(seed)
    state = cluster(
        *(node(f"n{i}", gpus=8) for i in range(6)),
        booking(on=["n0", "n1"], count=2, start=3000, duration=2000),
        window(on=["n2"], start=5000, duration=600),
        *([team(limits=[{"resources": {GPU: 20}}])] if seed % 2 else []),
    )
    for number in range(40):
        wishes = {"duration": rng.randint(100, 4000), **({"interruptible": "true"} if rng.random() < 0.1 else {})}
        options = {"gpus": rng.choice([1, 2, 4, 8]), "berth": wishes, "namespace": rng.choice(["default", "other"])}
        if number % 8:
            labels = {"run": rng.choice(["big", "a", "b", "c"])}
            see(state, waiting(f"w{number}", since=number, labels=labels, **options))
        else:
            see(state, *gang(2, f"g{number}", since=number, **options))
    return state


@pytest.mark.parametrize("seed", range(4))
def test_one_answer_for_pods_that_are_alike_is_the_answer_that_each_would_get(seed, monkeypatch):
    def schedule():
        state = deep_queue(seed)
        starts = forecast(state, set(state.unschedulable), 100).starts
        return {uid: (bound.started, bound.node) for uid, bound in starts.items()}

    quick = schedule()
    for module in ("queries.likeness", "queue.shortlists"):
        monkeypatch.setattr(f"extender.placement.{module}.is_singular", lambda *_: True)
    monkeypatch.setattr("extender.placement.gangs.shortage._MOST_SHAPES", 0)
    assert len(quick) == 45
    assert quick == schedule()


def test_a_forecast_past_its_budget_gives_the_same_starts_and_a_time_that_the_rest_do_not_start_before():
    state = deep_queue(0)
    whole = forecast(state, set(state.unschedulable), 100)
    part = forecast(state, set(state.unschedulable), 100, passes=10)
    assert whole.after is None
    assert part.starts.items() < whole.starts.items()
    assert min(bound.started for uid, bound in whole.starts.items() if uid not in part.starts) >= part.after


@pytest.mark.parametrize("seed", range(10))
def test_the_fast_path_decides_as_the_plain_one(seed):
    rng, state, nodes, pods, placed = random.Random(seed), cluster(), {}, {}, 0
    for _ in range(250):
        name = f"n{rng.randrange(25)}"
        if name not in nodes or rng.random() < 0.1:
            size = {"cpu": rng.choice([16, 32]), "memory": rng.choice([64, 96]), "gpus": rng.choice([0, 4, 8])}
            nodes[name] = node(name, **size, labels={"gen": str(rng.randrange(3))})
            see(state, nodes[name])
        elif rng.random() < 0.1:
            state.apply(Deleted(Node, nodes.pop(name).name))
        if pods and rng.random() < 0.3:
            state.apply(Deleted(Pod, pods.pop(rng.choice(sorted(pods))).uid))
        size = {"cpu": rng.choice([1, 4, 9]), "memory": rng.choice([4, 20]), "gpus": rng.choice([0, 1, 2, 8])}
        new, offer = (
            pod(**size, berth={"constraints": rng.choice(["", "gen >= 1"])}),
            rng.sample(sorted(nodes), len(nodes) // 2),
        )
        chosen = place(state, new, offer, 0).node
        assert chosen == plain_choice(nodes, pods, state.history.commonest, new, offer)
        if chosen:
            placed, pods[new.uid] = placed + 1, replace(new, node=chosen)
            see(state, pods[new.uid])
    assert 50 < placed < 250
