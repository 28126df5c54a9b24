"""The arguments of `berth scheduler-config`."""

from typing import Annotated

import typer


def print_scheduler_config(url: Annotated[str, typer.Option(help="Where kube-scheduler reaches Berth.")]) -> None:
    """Print the KubeSchedulerConfiguration that makes a kube-scheduler call Berth.

    Example: berth scheduler-config --url http://127.0.0.1:8888
    """
    from extender.cli.scheduler_config import run_scheduler_config

    run_scheduler_config(url=url)
