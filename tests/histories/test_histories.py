"""A few histories, and the command that runs many."""

import os
import subprocess
import sys

import pytest

from tests.histories.__main__ import main
from tests.histories.history import FEATURES, History


@pytest.mark.parametrize("seed", range(4))
def test_the_promises_hold(seed):
    findings = History(seed).run()
    assert findings.violations == {}
    assert findings.figures["bindings"] > 10


@pytest.mark.parametrize("seed", [42, 305, 387, 442, 824, 881])
def test_workloads_of_one_team_do_not_trade_a_hold_while_one_holds_the_limit(seed):
    assert History(seed).run().violations == {}


@pytest.mark.parametrize("seed", [1435, 1548])
def test_a_gang_does_not_count_on_room_that_another_keeps_for_a_replacement(seed):
    assert History(seed).run().violations == {}


@pytest.mark.parametrize(
    "seed", [2129, 2238, 2314, 3701], ids=["a long barrier", "an early owner", "a deleted node", "a slow victim"]
)
def test_the_promises_hold_in_rare_histories(seed):
    assert History(seed).run().violations == {}


def test_a_pod_that_shares_a_holds_room_costs_no_more_victims_once_a_budget_is_spent():
    assert History(5102).run().violations == {}


def test_an_interruptible_owner_may_wait_for_its_teams_limit():
    assert History(5980).run().violations == {}


def test_the_promises_hold_with_everything_at_once():
    assert History(0, FEATURES).run().violations == {}


def test_a_seed_replays_alike_whatever_python_hashes_to():
    script = (
        "from tests.histories.history import *; h = History(2, FEATURES); print(h.run().figures, h.checker.bindings)"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": each})
        for each in "12"
    )
    assert first == second
    assert b"deaths of Berth" in first


def test_a_failure_prints_its_seed_and_the_run_goes_on(monkeypatch, capsys):
    monkeypatch.setattr("extender.simulate.clock.plan", lambda *_: 1 / 0)
    assert main(["--first", "7", "--count", "2"]) == 1
    output = capsys.readouterr().out
    assert "Seed 7 failed" in output
    assert "python -m tests.histories --first 8 --count 1" in output
    assert "2 histories, 2 failed" in output


def test_the_run_stops_when_its_time_is_up(capsys):
    assert main(["--minutes", "0"]) == 0
    assert "1 histories, 0 failed" in capsys.readouterr().out
