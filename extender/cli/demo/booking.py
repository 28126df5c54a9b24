"""The scene for bookings and backfill."""

import time

from rich.text import Text

from extender.cli.demo.stage import Scene, Stage
from extender.sandbox import objects

_LEAD = 12


def _play(stage: Stage) -> Text:
    stage.add_nodes(2)
    start = int(time.time()) + _LEAD
    if stage.has_berth:
        booking = objects.booking("friday", count=2, start=start, duration="1h")
        booking["spec"]["slots"][0]["nodeSelector"] = {"matchLabels": stage.pool}
        stage.create(booking)
        stage.require(lambda: "status" in stage.api.get(stage.api.path(booking)), "the booking had no verdict")
    stage.submit("quick", gpus=8, berth={"duration": "3s"}, run_for=3)
    stage.submit("endless", gpus=4)
    time.sleep(max(start - time.time(), 0))
    for number in range(2):
        stage.submit(f"team-{number}", gpus=8, labels={"run": "big"})
    started = sum(bool(stage.node_of(f"team-{number}")) for number in range(2))
    quick = "ran" if stage.node_of("quick") else "waited"
    return stage.picture(f"Q {quick}; the team got {8 * started} of 16 GPUs", good=started == 2)


BOOKING = Scene(
    "Bookings",
    f"A team (T) needs 16 GPUs in {_LEAD} s, which Berth books. A 3 s job (Q) and an endless pod (E) come first.",
    _play,
)
