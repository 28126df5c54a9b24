"""Mean bounded slowdown and the longest wait on the KTH trace, in the simulator."""

import resource
import time

from bench.rig import data_folder
from extender.model.policy import DEFAULT_RULES, Backfill, HoldRules, Rules
from extender.simulate.readers import read_workload
from extender.simulate.replay import replay

POLICIES = {"EASY": Rules(holds=HoldRules(after=0, limit=1, backfill=Backfill.OLDEST)), "default": DEFAULT_RULES}

if __name__ == "__main__":
    workload = read_workload([data_folder() / "kth" / "KTH-SP2.swf"], now=0)
    for name, rules in POLICIES.items():
        began = time.monotonic()
        result = replay(workload, name, rules).summary
        cost = f"{time.monotonic() - began:.0f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB"
        waits = f"mean wait {result.mean_wait:.0f} s, longest {result.longest_wait / 3600:.1f} h"
        print(f"{name:8} slowdown {result.bounded_slowdown}, {waits}; {cost}", flush=True)
