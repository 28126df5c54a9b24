"""One soak: load and faults, then calm, then idleness. `python -m e2e.soak.run` is the long one."""

import argparse
import random
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

from e2e.proxy import Proxy
from e2e.soak.faults import Faults
from e2e.soak.history import API_SERVER_FLAGS, checked
from e2e.soak.load import Load
from extender.kube.api.client import ApiError
from extender.sandbox.cluster import Sandbox

_LONGEST_CALM = 300
_FLAT = 1.1


def soak(seed, seconds, faults_wanted):
    """The violations, and a report. Berth is killed only in the first half, so that a leak has time to show."""
    rng, memory = random.Random(seed), []
    with Sandbox(api_server_flags=API_SERVER_FLAGS, seed=seed) as box, checked(box) as (checker, lock):
        box.berth_token = box.token
        box.install_crds()
        box.start_workloads()
        with Proxy(box) as proxy:
            load = Load(box.api, rng)
            faults = Faults(box, proxy, load, random.Random(seed))
            load.set_up()
            faults.start_berth()
            box.start_berth_scheduler()
            began = time.monotonic()
            while (share := (time.monotonic() - began) / seconds) < 1 or faults.counts.total() < faults_wanted:
                with suppress(ApiError):
                    load.step()
                    if faults.counts.total() < share * faults_wanted:
                        faults.strike(spare_berth=share > 0.5 and faults.counts["kill_berth"] > 0)
                if share > 0.6:
                    memory.append(_resident_mib(box.processes["berth"]))
                time.sleep(0.5)
            faults.stop()
            load.withdraw()
            _calm(checker, lock)
            idle, writes = time.time(), len(proxy.writes())
            time.sleep(10)
            with lock:
                checker.check_the_end()
                checker.check_idle_since(idle)
            checker.violations += [("written to while idle", each) for each in proxy.writes()[writes:]]
            box.processes["berth"].check()
            box.stop("berth")
            log = (box.folder / "berth.log").read_text().splitlines()
            checker.violations += [("crashed", line) for line in log if "Traceback" in line and '"kopf' not in line][:3]
    quarter = len(memory) // 4 + 1
    early, late = max(memory[:quarter]), max(memory[-quarter:])
    if late > early * _FLAT:
        checker.violations.append(("memory grew", f"from {early} to {late} MiB"))
    return checker.violations, {"faults": dict(faults.counts), **checker.counts, "MiB": (early, late)}


def _calm(checker, lock):
    """Until every Job is done and cleared away, and nothing has changed for a while."""
    deadline = time.monotonic() + _LONGEST_CALM
    while time.monotonic() < deadline:
        time.sleep(0.5)
        with lock:
            checker.check_progress(time.time())
            has_jobs = any(name.startswith("job-") for name in checker.objects["pods"])
            if not (has_jobs or checker.waiting() or checker.leftovers()) and time.time() > checker.last_change + 6:
                return
    left = [(name, pod["status"]["phase"]) for name, pod in checker.objects["pods"].items() if name.startswith("job-")]
    checker.violations.append(("never settled", [*checker.leftovers(), *left][:10]))


def _resident_mib(process):
    process.check()
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) // 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=1200)
    parser.add_argument("--faults", type=int, default=200)
    options = parser.parse_args()
    violations, report = soak(options.seed, options.seconds, options.faults)
    print(report, *violations or ["no violation"], sep="\n")
    sys.exit(bool(violations))
