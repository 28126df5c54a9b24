from extender.report.explain import explain
from tests.builders import booking, cluster, gpu_limit, node, owner, run_pass, see, team, timed, waiting

A = {"namespace": "a"}


def explained(state, asking, now=1000):
    return explain(state, [asking], "berth", None, now)


def test_a_limit_is_explained_with_its_end_and_who_uses_it():
    mine = waiting("mine", gpus=4, since=900, **A)
    state = cluster(
        node("n", gpus=8),
        node("m", gpus=8),
        team("a", limits=[gpu_limit(8)], duration={"default": "2h"}),
        timed("1h", name="long", gpus=4, on="n", **A),
        waiting("older", gpus=8, berth={"duration": "1h"}, **A),
        mine,
    )
    report = explained(state, mine)
    assert report.causes == [
        "It states no duration, so Team a gives it 2h.",
        "It would pass the limit of 8 nvidia.com/gpu of team a, until 1970-01-01T02:00:00Z.",
        "Against that limit count: 8 held for pod a/older, which has waited longer; "
        "pod a/long with 4, until 1970-01-01T01:00:00Z.",
    ]
    assert (report.team, report.expected_start) == ("a", "1970-01-01T02:00:00Z")
    assert report.advice[0] == "state berth.dev/duration of 42m or less"


def test_fair_share_is_explained_and_foreseen():
    state = cluster(node("n", gpus=8), team())
    run_pass(state, 0)
    mine = waiting("mine", gpus=8, berth={"duration": "1h"}, **A)
    light = waiting(gpus=8, since=900, berth={"duration": "1h"}, namespace="light")
    see(state, timed("1h", gpus=8, on="n", **A), mine, light)
    report = explained(state, mine)
    assert "Team a has lately had 16m39s of the whole cluster" in report.causes[0]
    assert "Ahead of it by fair share: light (1 waiting), which has had 0s." in report.causes[0]
    assert report.expected_start == "1970-01-01T02:00:00Z"


def test_an_owner_is_listed_with_what_its_booking_does_not_name():
    mine = waiting("mine", gpus=4, since=990, **A)
    inside = owner(name="inside", gpus=4, on="n", **A)
    booked = booking(gpus=0, cpu=1, on=["n"], **A)
    state = cluster(node("n", gpus=8), team("a", limits=[gpu_limit(4)]), booked, inside, mine)
    assert explained(state, mine).causes[-1] == "Against that limit count: pod a/inside with 4, with no end."


def test_a_pod_that_states_too_long_a_duration_is_promised_no_end_of_its_wait():
    mine = waiting("mine", gpus=4, berth={"duration": "2h"}, **A)
    limited = team("a", limits=[gpu_limit(4)], duration={"max": "1h"})
    state = cluster(node("n", gpus=8), limited, timed("1h", gpus=4, on="n", **A), mine)
    assert explained(state, mine).causes == [
        "It states a longer duration than the limit of 1h of team a, so no wait will help."
    ]
