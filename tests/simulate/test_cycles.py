import random

import pytest

from extender.model.policy import HoldRules, Rules
from extender.simulate.cycles import Cycles
from extender.simulate.replay import replay
from extender.simulate.trace import Submission, Trace
from tests.builders import hours, node, pod

RULES = Rules(holds=HoldRules(limit=2))


def history(seed, days):
    """No job states its end, so whether a small one starts depends on whether a large one's hold has lapsed."""
    chance, span = random.Random(seed), hours(24 * days)
    jobs = [
        Submission(name, chance.randrange(span), pod(name, gpus=chance.choice([2, 4, 8])), chance.randrange(span))
        for name in "abcdefgh"
    ]
    return Trace([node("m", gpus=8), node("n", gpus=8)], jobs)


@pytest.mark.parametrize("seed", [0, 2], ids=["one history", "another"])
def test_skipping_changes_no_start(seed, monkeypatch):
    skipped = replay(history(seed, days=2), "", RULES)
    monkeypatch.setattr(Cycles, "skip", lambda *_: None)
    whole = replay(history(seed, days=2), "", RULES)
    assert skipped.starts == whole.starts
    assert len(skipped.samples) < len(whole.samples)


def test_a_year_of_waiting_takes_few_passes():
    outcome = replay(history(0, days=365), "", RULES)
    assert (len(outcome.starts), len(outcome.samples) < 300) == (8, True)
