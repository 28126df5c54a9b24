"""Playing scenes on both schedulers at once, and drawing the outcomes side by side."""

from concurrent.futures import ThreadPoolExecutor

from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from extender.cli.demo.booking import BOOKING
from extender.cli.demo.gangs import GANGS
from extender.cli.demo.maintenance import MAINTENANCE
from extender.cli.demo.packing import PACKING
from extender.cli.demo.stage import Scene, Stage
from extender.cli.demo.teams import TEAMS
from extender.cli.terminal import err, out, say
from extender.model.names import SCHEDULER_NAME
from extender.sandbox.api import Api
from extender.sandbox.objects import STOCK

ACTS = ((PACKING, BOOKING, MAINTENANCE, GANGS), (TEAMS,))
"""Any pod's end makes kube-scheduler retry its whole queue, whose order the scene of teams is about."""
_SIDES = {"stock": (STOCK, "Stock kube-scheduler"), "berth": (SCHEDULER_NAME, "With Berth")}


def show(api: Api) -> None:
    for scenes in ACTS:
        _show_together(api, scenes)


def _show_together(api: Api, scenes: tuple[Scene, ...]) -> None:
    def play(scene: Scene, side: str) -> Panel:
        scheduler, title = _SIDES[side]
        return Panel(scene.play(Stage(api, f"{scene.title.lower()}-{side}", scheduler)), title=Text(title))

    pool = ThreadPoolExecutor(len(scenes) * len(_SIDES))
    try:
        runs = [[pool.submit(play, scene, side) for side in _SIDES] for scene in scenes]
        for scene, sides in zip(scenes, runs, strict=True):
            with err.status(scene.title):
                panels = [side.result() for side in sides]
            say(f"\n{scene.title}", style="bold")
            out.print(scene.story)
            grid = Table.grid(padding=(0, 1))
            for _ in panels:
                grid.add_column(width=39)
            grid.add_row(*panels)
            out.print(grid)
    finally:
        pool.shutdown(wait=False)
