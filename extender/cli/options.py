"""The options that several commands take."""

from enum import StrEnum
from typing import Annotated

import typer


class Format(StrEnum):
    JSON = "json"
    YAML = "yaml"


class TimelineFormat(StrEnum):
    JSON = "json"
    YAML = "yaml"
    ICS = "ics"


Kubeconfig = Annotated[str | None, typer.Option("--kubeconfig", help="The kubeconfig file, as for kubectl.")]
KubeContext = Annotated[str | None, typer.Option("--context", help="The kubeconfig's context to use.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="Defaults to the context's namespace.")]
Output = Annotated[Format | None, typer.Option("--output", "-o", case_sensitive=False, help="Print data, not text.")]
SchedulerNames = Annotated[
    list[str] | None, typer.Option("--scheduler-name", help="As given to berth serve. Defaults to berth.")
]
