"""The `berth` command."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from extender.cli import drain, reserve, sandbox, scheduler_config, serve
from extender.cli.demo.command import demo
from extender.cli.doctor.command import doctor
from extender.cli.explain.command import explain
from extender.cli.simulate.command import simulate
from extender.cli.terminal import complain
from extender.cli.timeline.command import timeline
from extender.kube.api.client import ApiError
from extender.model.errors import InputError
from extender.sandbox.binaries import SandboxError

app = typer.Typer(
    help="Berth gives kube-scheduler a sense of time.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("demo")(demo)
app.command("sandbox")(sandbox.sandbox)
app.command("explain")(explain)
app.command("timeline")(timeline)
app.command("simulate")(simulate)
app.command("reserve")(reserve.reserve)
app.command("drain")(drain.drain)
app.command("doctor")(doctor)
app.command("serve")(serve.serve)
app.command("scheduler-config")(scheduler_config.print_scheduler_config)


def _print_version(asked: bool) -> None:
    if asked:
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
    try:
        app()
    except (InputError, ApiError, SandboxError) as error:
        complain(str(error))
        sys.exit(1)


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
