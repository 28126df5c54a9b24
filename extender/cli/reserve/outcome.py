"""How a command ends."""

from typing import NamedTuple

import typer

from extender.cli.options import Format
from extender.cli.output import print_data, remark
from extender.kube.wire import Manifest


class Outcome(NamedTuple):
    data: Manifest
    text: str
    is_refused: bool = False

    def finish(self, output: Format | None) -> None:
        if output:
            print_data(self.data, output)
        remark(self.text, output)
        if self.is_refused:
            raise typer.Exit(1)
