"""What Teams do to waits, to each team's part of the cluster and to throughput."""

import argparse
import gc
import time
from pathlib import Path

from msgspec.structs import replace

from bench.rig import data_folder
from bench.team_throughput import compare_throughput
from bench.team_traces import BACKLOG_SPAN, HOUR, backlogs, bursts, hastened
from extender.model.policy import DEFAULT_RULES
from extender.model.team import DEFAULT_TEAM, Team, TeamSpec
from extender.model.times import FOREVER
from extender.simulate.readers import read_trace
from extender.simulate.replay import replay
from extender.simulate.summary import Summary
from extender.simulate.teams import by_team
from extender.simulate.trace import Trace

WEIGHTS = {"flood": 1, "small": 1, "large": 2}
EQUAL_USERS = [Team(name=DEFAULT_TEAM)]
FASTER_JOBS, FASTER_GAPS = 5000, 0.8
PARTS = ("parts", "bursty", "throughput", "faster", "kth")


def measure(name: str, trace: Trace, teams: list[Team], *, obeyed: bool, until: int = FOREVER) -> Summary:
    """The jobs are grouped by the Teams even where those are not obeyed."""
    began, grouped = time.process_time(), trace.with_objects(teams)
    gc.freeze()
    outcome = replay(grouped if obeyed else trace, name, DEFAULT_RULES, until=until)
    result = replace(outcome.summary, teams=by_team(grouped, outcome))
    waits = f"mean wait {result.mean_wait:.0f} s, longest {result.longest_wait / HOUR:.1f} h"
    cost = f"{result.started} of {result.jobs} started, {time.process_time() - began:.0f} s of CPU"
    print(
        f"{name}, {'with' if obeyed else 'no'} Teams: slowdown {result.bounded_slowdown}, {waits}; {cost}", flush=True
    )
    return result


def lighter_halfs_wait(result: Summary) -> float:
    """The mean over the jobs of the half of the users that used least."""
    lighter = result.teams[len(result.teams) // 2 :]
    return sum(each.mean_wait * each.started for each in lighter) / max(sum(each.started for each in lighter), 1)


def compare_waits(name: str, trace: Trace) -> None:
    before, after = (measure(name, trace, EQUAL_USERS, obeyed=obeyed) for obeyed in (False, True))
    lighter = f"{lighter_halfs_wait(before):.0f} s to {lighter_halfs_wait(after):.0f} s (must fall)"
    longest = f"{after.longest_wait / max(before.longest_wait, 1):.2f} times (at most 1.5)"
    print(f"{name}: the lighter half's mean wait {lighter}, the longest wait {longest}", flush=True)


def compare_parts(name: str, trace: Trace) -> None:
    teams = [Team(name=team, spec=TeamSpec(namespaces=(team,), weight=weight)) for team, weight in WEIGHTS.items()]
    for obeyed in (False, True):
        result = measure(name, trace, teams, obeyed=obeyed, until=BACKLOG_SPAN)
        for each in result.teams:
            error = each.share * sum(WEIGHTS.values()) / WEIGHTS[each.team] - 1
            print(f"  {each.team}: {each.resource_hours:.0f} GPU-hours, {error:+.1%} from its part")
        print(f"  allocation {result.allocation:.1%}", flush=True)


def kth() -> Trace:
    return read_trace([data_folder() / "kth" / "KTH-SP2.swf"], now=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=PARTS, choices=PARTS)
    parser.add_argument("--seeds", nargs="+", default=[1, 2, 3], type=int, help="of the synthetic traces")
    parser.add_argument("--rounds", type=int, default=5, help="of throughput")
    parser.add_argument("--swf", type=Path, help="compare the waits on this trace, and do nothing else")
    options = parser.parse_args()
    if options.swf:
        compare_waits(options.swf.name, read_trace([options.swf], now=0))
        return
    if "parts" in options.only:
        for seed in options.seeds:
            compare_parts(f"backlogs {seed}", backlogs(seed))
    if "bursty" in options.only:
        for seed in options.seeds:
            compare_waits(f"bursts {seed}", bursts(seed))
    if "throughput" in options.only:
        compare_throughput(options.rounds)
    if "faster" in options.only:
        compare_waits("faster KTH", hastened(kth(), FASTER_JOBS, FASTER_GAPS))
    if "kth" in options.only:
        compare_waits("KTH", kth())


if __name__ == "__main__":
    main()
