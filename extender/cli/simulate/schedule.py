"""Each job's start, as CSV."""

import csv
import io

from extender.cli.output import inert
from extender.model.times import FOREVER
from extender.simulate.replay import Outcome
from extender.simulate.trace import Trace


def schedule_csv(trace: Trace, outcome: Outcome) -> str:
    text, origin = io.StringIO(), trace.origin
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["job", "start", "submit", "end", "nodes"])
    for job in trace.submissions:
        start = outcome.starts.get(job.id)
        end = start.time + start.run_time - origin if start and start.run_time < FOREVER else ""
        nodes = " ".join(start.nodes) if start else ""
        writer.writerow([inert(job.id), start.time - origin if start else "", job.time - origin, end, inert(nodes)])
    return text.getvalue()
