"""Mean bounded slowdown and the longest wait on the KTH trace, in the simulator."""

import argparse
import gc
import resource
import time

from msgspec.structs import replace

from bench.rig import data_folder
from extender.model.pod import Controller
from extender.model.policy import DEFAULT_RULES, Backfill, HoldRules, Rules
from extender.simulate.readers import read_trace
from extender.simulate.replay import STOCK, replay
from extender.simulate.trace import Trace

UNESTIMATED = "default-without-estimates"
POLICIES = {
    "EASY": Rules(holds=HoldRules(after=0, limit=1, backfill=Backfill.OLDEST)),
    "default": DEFAULT_RULES,
    UNESTIMATED: DEFAULT_RULES,
    "stock": STOCK,
}


def without_history(trace: Trace) -> Trace:
    """With each job its own user, no earlier run gives it an estimate."""
    submissions = [
        replace(each, pod=replace(each.pod, controller=Controller("Job", f"job{each.id}", each.id)))
        for each in trace.submissions
    ]
    return Trace(trace.objects, submissions, trace.origin)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policies", nargs="+", default=["EASY", "default"], choices=POLICIES)
    trace = read_trace([data_folder() / "kth" / "KTH-SP2.swf"], now=0)
    gc.freeze()
    for name in parser.parse_args().policies:
        began = time.monotonic()
        replayed = without_history(trace) if name == UNESTIMATED else trace
        result = replay(replayed, name, POLICIES[name]).summary
        cost = f"{time.monotonic() - began:.0f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB"
        waits = f"mean wait {result.mean_wait:.0f} s, longest {result.longest_wait / 3600:.1f} h"
        print(f"{name:8} slowdown {result.bounded_slowdown}, {waits}; {cost}", flush=True)
