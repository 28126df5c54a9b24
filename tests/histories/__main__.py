"""`python -m tests.histories`: one history after another, until either limit is reached."""

import argparse
import sys
import time
from collections import Counter

from tests.histories.history import History
from tests.histories.trace import print_change

_BETWEEN_REPORTS = 60


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.histories", description="Check seeded random histories.")
    parser.add_argument("--first", type=int, default=0, help="the first seed (default: 0)")
    parser.add_argument("--count", type=int, default=100_000, help="the most histories (default: 100000)")
    parser.add_argument("--minutes", type=float, default=60, help="the longest time (default: 60)")
    parser.add_argument("--trace", action="store_true", help="print each change")
    options = parser.parse_args(arguments)
    totals = Counter({"histories": 0, "failed": 0})
    began = reported = time.monotonic()
    for seed in range(options.first, options.first + options.count):
        totals.update(_run(seed, print_change if options.trace else None))
        now = time.monotonic()
        if now - began >= 60 * options.minutes:
            break
        if now - reported >= _BETWEEN_REPORTS:
            reported = now
            _report(totals, now - began)
    _report(totals, time.monotonic() - began)
    return 1 if totals["failed"] else 0


def _run(seed, on_change):
    history = History(seed, on_change=on_change)
    findings = history.run()
    if findings.violations:
        print(f"Seed {seed} failed. It has: {', '.join(history.features)}.")
        for promise, detail in findings.violations.items():
            print(f"  {promise}: {detail}")
        print(f"  Replay it with: python -m tests.histories --first {seed} --count 1 --trace", flush=True)
    return {"histories": 1, "failed": int(bool(findings.violations)), **findings.figures}


def _report(totals, seconds):
    print(f"After {seconds:.0f} s:", ", ".join(f"{number:,} {what}" for what, number in totals.items()), flush=True)


if __name__ == "__main__":
    sys.exit(main())
