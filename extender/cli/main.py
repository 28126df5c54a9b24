"""The `berth` command."""

import sys

import typer

from extender.cli import demo_command, drain, reserve, sandbox, scheduler_config, serve
from extender.cli.doctor.command import doctor
from extender.cli.terminal import complain
from extender.kube.client import ApiError
from extender.model.errors import InputError
from extender.sandbox.binaries import SandboxError

app = typer.Typer(
    help="Berth gives kube-scheduler a sense of time.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("demo")(demo_command.demo)
app.command("sandbox")(sandbox.sandbox)
app.command("reserve")(reserve.reserve)
app.command("drain")(drain.drain)
app.command("doctor")(doctor)
app.command("serve")(serve.serve)
app.command("scheduler-config")(scheduler_config.print_scheduler_config)


def main() -> None:
    try:
        app()
    except (InputError, ApiError, SandboxError) as error:
        complain(str(error))
        sys.exit(1)
