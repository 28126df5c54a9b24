"""The arguments of `berth usage`."""

from enum import StrEnum
from typing import Annotated

import typer

from extender.cli.options import Kubeconfig, KubeContext


class Grouping(StrEnum):
    TEAM = "team"
    NAMESPACE = "namespace"


class UsageFormat(StrEnum):
    JSON = "json"
    YAML = "yaml"
    CSV = "csv"


def usage(
    since: Annotated[
        str | None, typer.Option(help="A date, a time, or a span back such as 30d. Defaults to the 1st of this month.")
    ] = None,
    until: Annotated[str | None, typer.Option(help="The same. A date is itself left out. Defaults to now.")] = None,
    by: Annotated[
        Grouping | None,
        typer.Option(case_sensitive=False, help="Rows for each team, or each namespace. Defaults to team."),
    ] = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    _: Annotated[str | None, typer.Option("--namespace", "-n", help="Ignored: it shows every namespace.")] = None,
    output: Annotated[
        UsageFormat | None, typer.Option("--output", "-o", case_sensitive=False, help="Print data, not text.")
    ] = None,
) -> None:
    """Show the hours that each team used, booked, and booked but left idle. It only reads the cluster.

    It counts whole days in UTC: a time inside a day takes in all of that day.

    Example: berth usage --since 2027-01-01 --until 2027-04-01 -o csv
    """
    from extender.cli.usage.run import run_usage

    run_usage(
        since=since,
        until=until,
        by_namespace=by is Grouping.NAMESPACE,
        kubeconfig=kubeconfig,
        context=context,
        output=output,
    )
