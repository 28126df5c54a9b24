import msgspec
import pytest

from extender.kube.decode.policies import WirePolicy, read_policy
from extender.kube.replacements import GRACE, PolicyReplacements
from extender.model.policy import Policy
from extender.state.cluster import State

HOOK = {"helm.sh/hook": "post-install,post-upgrade"}


class Timer:
    def __init__(self, seconds, call):
        self.seconds, self.call = seconds, call

    def cancel(self):
        self.call = lambda: None


class Watched:
    def __init__(self):
        self._state, self._timers = State(), []
        self._policies = PolicyReplacements(self._state.apply, self._call_later)

    def create(self, uid, annotations):
        wire = {"metadata": {"name": "default", "uid": uid, "annotations": annotations}}
        self._policies.seen(read_policy(msgspec.convert(wire, WirePolicy)))

    def delete(self):
        self._policies.gone("default")

    def in_force_after(self, seconds):
        for timer in self._timers:
            if timer.seconds <= seconds:
                timer.call()
        return [policy.uid for policy in self._state.all(Policy).values()]

    def _call_later(self, seconds, call):
        self._timers.append(Timer(seconds, call))
        return self._timers[-1]


@pytest.fixture
def watched():
    watched = Watched()
    watched.create("first", HOOK)
    watched.delete()
    return watched


def test_a_deleted_hook_stays_in_force_for_a_while(watched):
    assert (watched.in_force_after(GRACE - 1), watched.in_force_after(GRACE)) == (["first"], [])


def test_its_successor_counts_at_once_and_for_good(watched):
    watched.create("second", HOOK)
    assert (watched.in_force_after(0), watched.in_force_after(GRACE)) == (["second"], ["second"])


def test_any_other_policy_goes_at_once(watched):
    watched.create("by-hand", None)
    watched.delete()
    assert watched.in_force_after(0) == []
