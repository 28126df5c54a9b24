"""The scene for maintenance."""

import time

from rich.text import Text

from extender.cli.demo.stage import Scene, Stage
from extender.model.selectors import HOSTNAME
from extender.sandbox import objects


def _play(stage: Stage) -> Text:
    stage.add_nodes(2)
    doomed = f"{stage.name}-1"
    if stage.has_berth:
        window = objects.window("reboot", {HOSTNAME: doomed}, start=int(time.time()) + 3600, duration="1h")
        stage.create(window)
        stage.require(lambda: "status" in stage.api.get(stage.api.path(window)), "the window had no status")
    for name, duration in [("long-1", "10h"), ("long-2", "10h"), ("short-1", "20m"), ("short-2", "20m")]:
        stage.submit(name, gpus=4, berth={"duration": duration})
    lost = sum(stage.node_of(name) == doomed for name in ("long-1", "long-2"))
    return stage.picture(f"the reboot will kill {lost} of 2 jobs", good=not lost)


MAINTENANCE = Scene(
    "Maintenance", "Node 1 reboots in an hour. Two 10-hour jobs (L) arrive, then two of 20 minutes (S).", _play
)
