"""`berth scheduler-config`."""

from typing import Annotated
from urllib.parse import urlsplit

import typer
import yaml

from extender.kube.install.scheduler_config import scheduler_config
from extender.model.errors import InputError, quoted


def print_scheduler_config(url: Annotated[str, typer.Option(help="Where kube-scheduler reaches Berth.")]) -> None:
    """Print the KubeSchedulerConfiguration that makes a kube-scheduler call Berth.

    Example: berth scheduler-config --url http://127.0.0.1:8888
    """
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise InputError(f"--url: {quoted(url)} is not a URL; write it like http://127.0.0.1:8888")
    print(yaml.safe_dump(scheduler_config(url), sort_keys=False), end="")
