"""Reading usage from the cluster, and printing it."""

import time
from http import HTTPStatus
from typing import NamedTuple

from extender.cli.cluster import with_client
from extender.cli.commands.usage import UsageFormat
from extender.cli.options import Format
from extender.cli.output import print_data
from extender.cli.terminal import err, out, printable, say
from extender.cli.usage.period import Period, parse_period
from extender.cli.usage.tables import usage_csv, usage_table
from extender.kube.api.client import ApiError, Client
from extender.kube.feed import list_all
from extender.kube.kinds import SOURCES, TEAMS
from extender.kube.usage_store import UsageStore
from extender.model.events import Upserted
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.records import Namespace
from extender.model.reservation import Reservation
from extender.model.team import Team
from extender.model.times import format_time
from extender.model.usage import DailyTotal
from extender.report.usage import totals_until, usage_rows
from extender.state.cluster import State

_NO_TEAM = (
    "No Team exists, and Berth records usage only while one does. "
    "A Team named default, with an empty spec, makes each namespace a team."
)
_EXTRAPOLATED = (
    "You may not list all pods, nodes, namespaces and Reservations, so the last minute is estimated. "
    "The role berth-reader allows that."
)


class _Reading(NamedTuple):
    totals: list[DailyTotal]
    period: Period
    notes: list[str]


def run_usage(
    *,
    since: str | None,
    until: str | None,
    by_namespace: bool,
    kubeconfig: str | None,
    context: str | None,
    output: UsageFormat | None,
) -> None:
    asked_at = int(time.time())
    asked = parse_period(since, until, asked_at)
    totals, period, notes = with_client(kubeconfig, context, lambda client: _read(client, asked, asked_at))
    rows = usage_rows(totals, period.since, period.until, by_namespace=by_namespace)
    start, end = format_time(period.since), format_time(period.until)
    remarks = err if output else out
    remarks.print(f"From {start} until {end}", soft_wrap=True)
    if output is UsageFormat.CSV:
        print(usage_csv(rows, by_namespace=by_namespace), end="")
    elif output:
        print_data({"rows": rows, "since": start, "until": end}, Format(output))
    elif rows:
        say(usage_table(rows, by_namespace=by_namespace))
    else:
        say("No usage is recorded for these days.")
    for note in (*period.notes, *notes):
        remarks.print(printable(note), soft_wrap=True)


async def _read(client: Client, period: Period, asked_at: int) -> _Reading:
    """The records come first: pods that are newer than them can be caught up by, but not older ones."""
    store = UsageStore(client)
    stored = await store.read_latest()
    earlier = await store.read_earlier(period.since, period.until)
    teams = await list_all(client, TEAMS)
    state = await _present(client, teams)
    now = int(time.time())
    notes = [] if teams else [_NO_TEAM]
    if state is None:
        notes.append(_EXTRAPOLATED)
    if period.until == asked_at:
        period = period._replace(until=now)
    return _Reading([*earlier, *totals_until(now, stored, state)], period, notes)


async def _present(client: Client, teams: list[Team]) -> State | None:
    """None if the user may not see it."""
    state = State()
    for team in teams:
        state.apply(Upserted(team))
    try:
        for source in SOURCES:
            if source.model in (Node, Pod, Namespace, Reservation):
                for value in await list_all(client, source):
                    state.apply(Upserted(value))
    except ApiError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        return None
    return state
