"""Seconds from the creation of the last of a gang's 500 members to the last binding, on 2,000 nodes."""

import time

from bench.rig import PODS, bind_times, control_plane, spread, wait
from extender.sandbox import objects

SIZE, NODES, ROUNDS = 500, 2000, 5


def run() -> tuple[float, int]:
    """The seconds, and how many members were bound before the gang was complete."""
    members = [
        objects.pod(f"m{i}", gpus=8, labels={"berth.dev/gang": "g"}, berth={"gang-size": str(SIZE)})
        for i in range(SIZE)
    ]
    with control_plane([objects.node(f"n{i}", gpus=8) for i in range(NODES)]) as box:
        box.start_berth()
        box.start_berth_scheduler()
        box.api.create(members[0])
        wait(lambda: "conditions" in box.api.get(f"{PODS}/m0")["status"])
        marks = []

        def create() -> None:
            box.api.create_all(members[1:-1])
            marks.append(time.monotonic())
            box.api.create(members[-1])

        times = bind_times(box, SIZE, then=create)
    return times[-1] - marks[0], sum(each < marks[0] for each in times)


if __name__ == "__main__":
    seconds, early = zip(*(run() for _ in range(ROUNDS)), strict=True)
    print(f"bound {spread(seconds, 1)} s after the last member's creation; {sum(early)} members were bound early")
