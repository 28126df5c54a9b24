"""The arguments of `berth sandbox`."""

from pathlib import Path
from typing import Annotated

import typer


def sandbox(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Manifests, or `kubectl get -o yaml|json` dumps.")
    ] = None,
) -> None:
    """Start a real control plane with Berth on loopback, load the files, and stay up until Ctrl-C.

    Example: berth sandbox nodes.yaml pods.yaml
    """
    from extender.cli.sandbox import run_sandbox

    run_sandbox(files=files)
