"""The scene for fair share."""

import time

from rich.text import Text

from extender.cli.demo.stage import Scene, Stage
from extender.sandbox import objects

_RUNNING, _QUEUED, _LIGHT = 4, 4, 2
_HEAD_START = 2
"""Usage and age are counted in whole seconds."""


def _play(stage: Stage) -> Text:
    stage.add_nodes(2)
    light = f"{stage.name}-light"
    stage.add_namespace(light)
    if stage.has_berth:
        # The Team `default` would reach into the other scenes.
        _add_team(stage, "flood", stage.name)
        _add_team(stage, "light", light)
    for number in range(_RUNNING + _QUEUED):
        stage.submit(f"flood-{number}", gpus=4)
    time.sleep(_HEAD_START)
    for number in range(_LIGHT):
        stage.submit(f"light-{number}", gpus=4, namespace=light)

    def running() -> list[str]:
        pods = stage.pods().items()
        return [name for name, pod in pods if pod["spec"].get("nodeName") and pod["status"]["phase"] != "Succeeded"]

    time.sleep(_HEAD_START)
    for name in running()[:_LIGHT]:
        stage.finish(name)
    stage.require(lambda: len(running()) == _RUNNING, "the freed GPUs stayed idle")
    started = sum(name.startswith("light") for name in running())
    return stage.picture(f"the light team got {4 * started} of 16 GPUs", good=started == _LIGHT)


def _add_team(stage: Stage, name: str, namespace: str) -> None:
    team = stage.api.create(objects.team(name, namespace))
    stage.require(lambda: "status" in stage.api.get(stage.api.path(team)), f"Team {name} had no status")


TEAMS = Scene(
    "Teams", "One team (F) fills the nodes and floods the queue. A light team (L) comes later. Two jobs end.", _play
)
