"""The scene for fair share."""

import time

from rich.text import Text

from extender.cli.demo.stage import Scene, Stage
from extender.sandbox import objects

_RUNNING = ("flood-a", "flood-b")
_QUEUED = 4
_LIGHT = 2
_WAIT = 3
"""Seconds in which the first team runs up usage, and kube-scheduler's back-offs end."""


def _play(stage: Stage) -> Text:
    stage.add_nodes(2)
    light = f"{stage.name}-light"
    stage.add_namespace(light)
    if stage.has_berth:
        _add_team(stage, "flood", stage.name)
        _add_team(stage, "light", light)
    for name in _RUNNING:
        stage.submit(name, gpus=8)
    for number in range(_QUEUED):
        stage.submit(f"flood-{number}", gpus=4)
    for number in range(_LIGHT):
        stage.submit(f"light-{number}", gpus=4, namespace=light)
    time.sleep(_WAIT)
    stage.finish(_RUNNING[0])

    def successors() -> list[str]:
        return [name for name, pod in stage.pods().items() if name not in _RUNNING and pod["spec"].get("nodeName")]

    stage.require(lambda: len(successors()) == _LIGHT, "the freed GPUs stayed idle")
    started = sum(name.startswith("light") for name in successors())
    return stage.picture(f"the light team got {4 * started} of 16 GPUs", good=started == _LIGHT)


def _add_team(stage: Stage, name: str, namespace: str) -> None:
    team = stage.api.create(objects.team(name, namespace))
    stage.require(lambda: "status" in stage.api.get(stage.api.path(team)), f"Team {name} had no status")


TEAMS = Scene(
    "Teams", "One team (F) fills the nodes and floods the queue. A light team (L) comes later. One job ends.", _play
)
