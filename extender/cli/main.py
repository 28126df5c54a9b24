"""The `berth` command."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from extender.cli.commands import (
    demo,
    doctor,
    drain,
    explain,
    queue,
    reserve,
    sandbox,
    scheduler_config,
    serve,
    simulate,
    timeline,
    ungate,
    usage,
    viewer,
)
from extender.cli.terminal import complain
from extender.model.errors import InputError

app = typer.Typer(
    help="Berth gives kube-scheduler a sense of time.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("demo")(demo.demo)
app.command("sandbox")(sandbox.sandbox)
app.command("queue")(queue.queue)
app.command("explain")(explain.explain)
app.command("timeline")(timeline.timeline)
app.command("usage")(usage.usage)
app.command("simulate")(simulate.simulate)
app.command("free")(reserve.free)
app.command("reserve")(reserve.reserve)
app.command("drain")(drain.drain)
app.command("doctor")(doctor.doctor)
app.command("ungate")(ungate.ungate)
app.command("serve")(serve.serve)
app.command("viewer")(viewer.viewer)
app.command("scheduler-config")(scheduler_config.print_scheduler_config)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("berth-scheduler"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Berth does no linear algebra, for which numpy would start a thread on every core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Loading the modules makes many objects and no garbage. The collector need not walk them often, nor at the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        app()
    except Exception as error:
        if not _is_expected(error):
            raise
        complain(str(error))
        sys.exit(1)


def _is_expected(error: Exception) -> bool:
    """Whether its text is meant for the user. These modules are too slow to load for `--help`."""
    from extender.kube.api.client import ApiError
    from extender.sandbox.binaries import SandboxError

    return isinstance(error, InputError | ApiError | SandboxError)


def complete_for_kubectl() -> None:
    """kubectl runs `kubectl_complete-berth` with the words so far, and offers the lines that it prints."""
    *before, word = sys.argv[1:] or [""]
    commands = typer.main.get_group(app).commands
    options = (
        [each for param in commands[before[0]].params for each in param.opts]
        if before and before[0] in commands
        else []
    )
    words = (
        [option for option in options if option.startswith("-") and word.startswith("-")] if before else list(commands)
    )
    print(*(each for each in words if each.startswith(word)), ":0", sep="\n")
