"""Reading usage from the cluster, and printing it."""

import time
from collections.abc import Callable
from http import HTTPStatus

import msgspec

from extender.cli.cluster import with_client
from extender.cli.commands.usage import UsageFormat
from extender.cli.options import Format
from extender.cli.output import print_data
from extender.cli.terminal import err, out, printable, say
from extender.cli.usage.period import parse_period
from extender.cli.usage.tables import usage_csv, usage_table
from extender.cli.viewer import NoRoleError, Viewer
from extender.kube.api.client import Client, unless
from extender.kube.feed import list_all
from extender.kube.kinds import SOURCES
from extender.model.events import Upserted
from extender.model.node import Node
from extender.model.pod import Pod
from extender.model.records import Namespace
from extender.model.reservation import Reservation
from extender.model.team import Team
from extender.model.times import format_time
from extender.questions.usage import Hours, Usage, WithState
from extender.state.cluster import State

_NO_TEAM = (
    "No Team exists, and Berth records usage only while one does. "
    "A Team named default, with an empty spec, makes each namespace a team."
)
_EXTRAPOLATED = (
    "You may not list all pods, nodes, namespaces and Reservations, so the last minute is estimated. "
    "The role berth-viewer or berth-reader gives exact figures."
)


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
    period = parse_period(since, until, asked_at)
    question = Usage(period.since, None if period.until == asked_at else period.until, by_namespace)
    hours, caveats = with_client(kubeconfig, context, lambda client: _ask(client, question))
    rows, notes = hours.rows, caveats if hours.has_teams else [_NO_TEAM, *caveats]
    start, end = format_time(period.since), format_time(hours.until)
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


async def _ask(client: Client, question: Usage) -> tuple[Hours, list[str]]:
    """By the best way that is open to the caller, and with what must be said of that way."""
    with unless(HTTPStatus.FORBIDDEN):
        return await question.answer(client, _listing(client, Team, Node, Pod, Namespace, Reservation)), []
    try:
        return msgspec.json.decode(await Viewer(client).ask(question), type=Hours), []
    except NoRoleError:
        with unless(HTTPStatus.FORBIDDEN):
            return await question.answer(client, _listing(client, Team), estimates=True), [_EXTRAPOLATED]
        raise


def _listing(client: Client, *models: type) -> WithState:
    async def with_state(report: Callable[[State, int], Hours]) -> Hours:
        state = State()
        for source in [each for model in models for each in SOURCES if each.model is model]:
            for value in await list_all(client, source):
                state.apply(Upserted(value))
        return report(state, int(time.time()))

    return with_state
