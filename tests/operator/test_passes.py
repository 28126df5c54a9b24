import asyncio
from itertools import chain, repeat
from types import SimpleNamespace

from extender.operator import passes
from tests.builders import cluster, node, policy, run_pass, team, waiting


def test_a_turn_that_a_slow_pass_gives_counts_from_then(monkeypatch):
    state = cluster(
        node("a", gpus=8),
        team(),
        policy(holds={"limit": 0}),
        waiting("x", gpus=8, namespace="x"),
        waiting(gpus=8, namespace="y"),
    )
    times = chain([100], repeat(106))
    monkeypatch.setattr(passes, "time", SimpleNamespace(time=lambda: next(times), monotonic=lambda: 0))
    asyncio.run(passes._one_pass(state, SimpleNamespace(execute=state.apply), asyncio.Event()))
    [turn] = state.assumed.values()
    run_pass(state, 107)
    assert list(state.assumed.values()) == [turn]
    assert state.contest.next_turn(turn.pod) == 0
