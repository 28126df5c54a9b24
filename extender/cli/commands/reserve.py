"""The arguments of `berth reserve` and `berth free`."""

from typing import Annotated, Any

import typer

from extender.cli.options import Kubeconfig, KubeContext, Namespace, Output
from extender.model.resources import GPU

_SERIES, _CHANGE = "Repeating", "Changing one that exists (no --owners needed)"


def _waive_owners(context: typer.Context, value: object) -> object:
    if value:
        context.default_map = {"owners": ""}
    return value


def _changing(*names: str, **more: Any) -> Any:
    return typer.Option(*names, rich_help_panel=_CHANGE, is_eager=True, callback=_waive_owners, **more)


Gpus = Annotated[int, typer.Option(min=0, help="GPUs in all, with their nodes' share of CPU and memory.")]
Nodes = Annotated[int, typer.Option(min=0, help="Whole nodes, in place of --gpus.")]
SlotSize = Annotated[
    int,
    typer.Option(
        "--slot-size", "--gpus-per-slot", min=0, help="GPUs that must share a node. Defaults to the most that fit."
    ),
]
Start = Annotated[
    str | None,
    typer.Option(
        "--start", "--begin", help="Such as '2027-01-15 20:00', 'friday 14:00' or +2h. Defaults to as soon as possible."
    ),
]
Duration = Annotated[
    str | None,
    typer.Option("--for", "--time", help="Such as 12h or 1-12:00:00. A bare number is seconds. Defaults to no end."),
]
Until = Annotated[str | None, typer.Option(help="The end, in place of --for. With --repeat, the end of the series.")]
TimeZone = Annotated[str | None, typer.Option(metavar="ZONE", help="Such as Europe/Berlin. Defaults to the local one.")]
NodeSelector = Annotated[str | None, typer.Option("--selector", "-l", help="The nodes to book among.")]
Tolerate = Annotated[list[str] | None, typer.Option(metavar="KEY", help="A taint to tolerate.")]
Topology = Annotated[str | None, typer.Option(metavar="LABEL", help="All nodes share this label's value.")]
GpuResource = Annotated[str, typer.Option(help="The resource that --gpus counts. Its taint is tolerated.")]
Share = Annotated[
    str | None,
    typer.Option("--share", "--share-with", help="Namespaces that may use it too: a,b or students=true, or none."),
]
ReleaseAfter = Annotated[str | None, typer.Option(help="End it once it has been idle this long, or never.")]
Repeat = Annotated[
    str | None,
    typer.Option(
        "--repeat",
        "--every",
        "--cron",
        help="daily, weekly, weekdays or mon,thu at the time of --start; or a cron line.",
        rich_help_panel=_SERIES,
    ),
]
Ahead = Annotated[int, typer.Option(min=0, max=60, help="Runs to keep booked. Defaults to 4.", rich_help_panel=_SERIES)]


def reserve(
    name: Annotated[str, typer.Argument(help="The Reservation's name.")],
    owners: Annotated[str, typer.Option(metavar="SELECTOR", help="The pods that may use it, such as run=big.")],
    gpus: Gpus = 0,
    nodes: Nodes = 0,
    slot_size: SlotSize = 0,
    start: Start = None,
    duration: Duration = None,
    until: Until = None,
    time_zone: TimeZone = None,
    selector: NodeSelector = None,
    tolerate: Tolerate = None,
    topology: Topology = None,
    gpu_resource: GpuResource = GPU,
    share: Share = None,
    release_after: ReleaseAfter = None,
    repeat: Repeat = None,
    ahead: Ahead = 0,
    extend: Annotated[str | None, _changing(help="Make it longer by this much.")] = None,
    move: Annotated[str | None, _changing("--move", "--move-to", help="Give it this start.")] = None,
    resize: Annotated[int, _changing(min=0, help="Give it this many GPUs, or nodes if it has whole ones.")] = 0,
    edit: Annotated[bool, _changing("--edit", "--update", help="Apply the other flags to it.")] = False,
    cancel: Annotated[bool, _changing("--cancel", "--delete", help="Delete it, or the whole series.")] = False,
    run: Annotated[str | None, _changing(metavar="DAY", help="Change or cancel only this run of a series.")] = None,
    keep_waiting: Annotated[
        bool, typer.Option("--keep-waiting", help="Leave a refused change to wait for room.", rich_help_panel=_CHANGE)
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Give the verdict, but change nothing.")] = False,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    namespace: Namespace = None,
    output: Output = None,
) -> None:
    """Book GPUs or nodes for a time, or change a booking, and wait for the verdict. Exits with 1 if it is refused.

    Example: berth reserve training --gpus 16 --start '2027-01-15 20:00' --for 12h --owners run=big
    """
    from extender.cli.reserve.edit import Change
    from extender.cli.reserve.flags import Flags
    from extender.cli.reserve.run import run_cancel, run_edit, run_reserve

    if move and start:
        raise typer.BadParameter("give either --move or --start")
    is_edit = bool(edit or extend or move or resize)
    if not cancel and not is_edit and (run or keep_waiting):
        raise typer.BadParameter("--run and --keep-waiting go with a change, such as --extend")
    if cancel and is_edit:
        raise typer.BadParameter("--cancel goes with no other change")
    flags = Flags(
        name=name,
        owners=(owners or None) if is_edit or cancel else owners,
        start=move or start,
        dry_run=dry_run,
        gpus=gpus,
        nodes=nodes,
        slot_size=slot_size,
        duration=duration,
        until=until,
        time_zone=time_zone,
        selector=selector,
        tolerate=tolerate,
        topology=topology,
        gpu_resource=gpu_resource,
        share=share,
        release_after=release_after,
        repeat=repeat,
        ahead=ahead,
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        output=output,
    )
    if cancel:
        run_cancel(flags, run)
    elif is_edit:
        run_edit(flags, Change(extend=extend, resize=resize, keep_waiting=keep_waiting), run)
    else:
        run_reserve(flags)


def free(
    name: Annotated[str, typer.Argument(help="The name to put in the command that it prints.")] = "my-booking",
    owners: Annotated[str | None, typer.Option(metavar="SELECTOR", help="The same. Defaults to run=NAME.")] = None,
    gpus: Gpus = 0,
    nodes: Nodes = 0,
    slot_size: SlotSize = 0,
    start: Start = None,
    duration: Duration = None,
    until: Until = None,
    time_zone: TimeZone = None,
    selector: NodeSelector = None,
    tolerate: Tolerate = None,
    topology: Topology = None,
    gpu_resource: GpuResource = GPU,
    share: Share = None,
    release_after: ReleaseAfter = None,
    repeat: Repeat = None,
    ahead: Ahead = 0,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    namespace: Namespace = None,
    output: Output = None,
) -> None:
    """Show the earliest starts that berth reserve would grant, from --start on. Exits with 1 if there is none.

    Example: berth free --gpus 16 --for 12h
    """
    from extender.cli.reserve.flags import Flags
    from extender.cli.reserve.free import run_free

    flags = Flags(
        name=name,
        owners=owners or f"run={name}",
        start=start,
        gpus=gpus,
        nodes=nodes,
        slot_size=slot_size,
        duration=duration,
        until=until,
        time_zone=time_zone,
        selector=selector,
        tolerate=tolerate,
        topology=topology,
        gpu_resource=gpu_resource,
        share=share,
        release_after=release_after,
        repeat=repeat,
        ahead=ahead,
        kubeconfig=kubeconfig,
        context=context,
        namespace=namespace,
        output=output,
    )
    run_free(flags)
