"""The jobs that ran, from sacct's rows."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

from extender.model.errors import InputError, quoted, within
from extender.model.times import LONGEST_DAYS
from extender.simulate.sacct.columns import COMMAND, check_columns, sacct_rows
from extender.simulate.sacct.values import (
    Allocation,
    read_count,
    read_gres,
    read_length,
    read_memory,
    read_raw_length,
    read_time,
    read_tres,
)
from extender.simulate.table import Row

T = TypeVar("T")
_GPU_COLUMNS = ("alloctres", "reqtres", "allocgres", "reqgres")
_LONGEST = LONGEST_DAYS * 86400


class Job(NamedTuple):
    id: str
    user: str
    account: str
    partition: str
    submitted: int
    eligible: int
    """When its dependencies, holds and start time let it run."""
    start: int
    run_time: int | None
    """None if it was still running, and the export does not say for how long."""
    is_running: bool
    limit: int | None
    allocation: Allocation


@dataclass
class Export:
    """All of sacct's files together, since those of two months share the jobs that span both."""

    jobs: dict[tuple[str, int], Job] = field(default_factory=dict)
    """By id and start. A job that was requeued has several."""
    left_out: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    missing: set[str] = field(default_factory=set)
    """The columns that some file lacks, and that a replay can do without."""


def read_sacct(text: str, export: Export) -> None:
    has_rows = has_jobs = False
    for line, row in sacct_rows(text):
        if not has_rows:
            has_rows = True
            check_columns(row)
            export.missing.update(name for name in ("User", "Account", "Partition") if name.lower() not in row)
            if not any(name in row for name in _GPU_COLUMNS):
                export.missing.add("AllocTRES")
        with within(f"line {line}"):
            has_jobs |= _add(row, export)
    if not has_jobs:
        raise InputError(
            "the file holds no job that ran on a CPU or a GPU."
            f" sacct shows only your own of today, unless told: {COMMAND}"
        )


def _add(row: Row, export: Export) -> bool:
    """Whether it is a job that ran."""
    name = row.get("jobid") or row.get("jobidraw")
    if not name:
        raise InputError("it has no JobID")
    if "." in name:
        export.left_out["steps, which run inside their jobs"].append(name)
        return False
    job = _job(name, row)
    if job is None:
        export.left_out["jobs that never ran"].append(name)
        return False
    if not (job.allocation.cpus or job.allocation.gpus):
        export.left_out["jobs for which sacct gives no CPU and no GPU"].append(name)
        return False
    # Slurm prints a negative time, from clocks that disagreed, as 49710 days.
    if (job.run_time or 0) > _LONGEST:
        export.left_out[f"jobs that ran for longer than the limit of {LONGEST_DAYS}d"].append(name)
        return False
    if earlier := export.jobs.get((name, job.start)):
        export.left_out["rows that repeat a job"].append(name)
        job = max(earlier, job, key=lambda each: (not each.is_running, each.run_time or 0))
    export.jobs[name, job.start] = job
    return True


def _job(name: str, row: Row) -> Job | None:
    submitted, start, end = (_value(row, read_time, column) for column in ("Submit", "Start", "End"))
    if submitted is None:
        raise InputError(f"job {quoted(name)} has no Submit time")
    state = row.get("state", "").lower()
    if start is None or state.startswith("pending"):
        return None
    # Elapsed is right across a change of the clocks, and for a job that is still running.
    run_time = _length(row, "Elapsed", raw_unit=1)
    if run_time is None and end is not None:
        if end < start:
            raise InputError(f"job {quoted(name)} ends before it starts. If the clocks changed, export Elapsed too")
        run_time = end - start
    # Older versions give a job that was cancelled in the queue a Start equal to its End.
    had_nothing = row.get("alloctres") == "" or row.get("nodelist", "").lower() == "none assigned"
    if not run_time and (had_nothing or state.startswith("cancelled")):
        return None
    eligible = max(_value(row, read_time, "Eligible") or 0, submitted)
    limit = _length(row, "Timelimit", raw_unit=60)
    return Job(
        id=name,
        user=row.get("user", "").lower(),
        account=row.get("account", "").lower(),
        partition=row.get("partition", "").lower(),
        submitted=min(submitted, start),
        eligible=min(eligible, start),
        start=start,
        run_time=run_time,
        is_running=state.startswith("running") or ("end" in row and end is None),
        limit=limit if limit and limit <= _LONGEST else None,
        allocation=_allocation(row),
    )


def _allocation(row: Row) -> Allocation:
    """What it was given, or else what it asked for. Columns of their own fill in what the list lacks."""
    tres = _value(row, read_tres, "AllocTRES", "ReqTRES") or Allocation()
    nodes = tres.nodes or _value(row, read_count, "AllocNodes", "NNodes", "ReqNodes") or 1
    cpus = tres.cpus or _value(row, read_count, "AllocCPUS", "NCPUS", "ReqCPUS")
    memory = tres.memory or _value(row, partial(_requested_memory, nodes, cpus or 0), "ReqMem")
    # A cluster that does not account for GPUs lists them in no TRES.
    given, asked = (_value(row, read_gres, column) or Allocation() for column in ("AllocGRES", "ReqGRES"))
    requested = _value(row, read_tres, "ReqTRES") or Allocation()
    return tres._replace(
        nodes=nodes,
        cpus=cpus or 0,
        memory=memory or 0,
        gpus=tres.gpus or given.gpus or asked.gpus * nodes,
        gpu_types=tres.gpu_types or requested.gpu_types or given.gpu_types or asked.gpu_types,
    )


def _requested_memory(nodes: int, cpus: int, text: str) -> int:
    """Before 21.08, `4Gn` is for each node and `4Gc` for each CPU."""
    times = {"n": nodes, "c": cpus}.get(text[-1].lower(), 1)
    return read_memory(text.rstrip("nNcC?")) * times


def _length(row: Row, column: str, *, raw_unit: int) -> int | None:
    if column.lower() in row:
        return _value(row, read_length, column)
    return _value(row, partial(read_raw_length, unit=raw_unit), f"{column}Raw")


def _value(row: Row, read: Callable[[str], T | None], *columns: str) -> T | None:
    """From the first of the columns that is not empty."""
    for column in columns:
        if text := row.get(column.lower()):
            with within(column):
                return read(text)
    return None
