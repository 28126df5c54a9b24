"""The arguments of `berth simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from extender.cli.options import Output


def simulate(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Dumps, manifests, Teams, sacct -P output, openb .csv or .swf."),
    ],
    policy: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A PlacementPolicy or Teams to compare.")
    ] = None,
    partition_label: Annotated[
        str, typer.Option(metavar="KEY", help="The node label that names a Slurm partition. '' ignores partitions.")
    ] = "pool",
    fill: Annotated[bool, typer.Option("--fill", help="Draw endless pods until they ask for every GPU.")] = False,
    seed: Annotated[int, typer.Option(help="For --fill.")] = 1,
    stock: Annotated[bool, typer.Option(help="Also run the stand-in for the stock scheduler.")] = True,
    schedule: Annotated[
        Path | None, typer.Option(help="Write each job's start under the first policy, as CSV.")
    ] = None,
    html: Annotated[Path | None, typer.Option(help="Write a page with plots.")] = None,
    output: Output = None,
) -> None:
    """Replay a dump or a trace offline, and compare policies.

    Example: berth simulate nodes.yaml pods.yaml --policy spread.yaml --html report.html
    """
    from extender.cli.simulate.run import run_simulate

    run_simulate(
        files=files,
        policy=policy,
        partition_label=partition_label,
        fill=fill,
        seed=seed,
        stock=stock,
        schedule=schedule,
        html=html,
        output=output,
    )
