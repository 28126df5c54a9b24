"""The longest step of a planning pass, which a verb must wait out, for each kind of work at 5,000 nodes."""

import argparse
import gc
import time
from collections.abc import Iterator

import msgspec

from bench.filter import build
from bench.hostile import CASES as HOSTILE
from bench.hostile import REQUIRED
from bench.rig import spread
from bench.synthetic import long_unschedulable
from extender.kube.kinds import SOURCES
from extender.kube.wire import Manifest
from extender.model.events import Deleted, Upserted
from extender.model.gang import MAX_SHAPES, MAX_SIZE
from extender.model.reservation import Kind, Reservation
from extender.model.resources import GPU
from extender.model.selectors import HOSTNAME, ZONE
from extender.placement.planner import plan, run_pass
from extender.sandbox.objects import booking, pod, window
from extender.state.cluster import State

NOW = int(time.time())
PASSES = 3
OWN = {"berth.dev/gang": "g"}
SPREAD = {
    "topologyKey": ZONE,
    "maxSkew": 1,
    "whenUnsatisfiable": "DoNotSchedule",
    "labelSelector": {"matchLabels": OWN},
}
EVERY_NODE = {"kubernetes.io/os": "linux"}


def gang(size: int, shapes: int = 1, topology: str = "", **options: object) -> list[Manifest]:
    wishes = {"gang-size": str(size), "duration": "1h"} | ({"gang-topology": topology} if topology else {})
    return [
        long_unschedulable(
            pod(f"member-{i}", cpu=f"{1000 + i % shapes}m", labels={"berth.dev/gang": "g"}, berth=wishes, **options)
        )
        for i in range(size)
    ]


def avoiding(key: str, labels: dict[str, str]) -> Manifest:
    return {
        "podAntiAffinity": {
            REQUIRED: [{"topologyKey": key, "namespaceSelector": {}, "labelSelector": {"matchLabels": labels}}]
        }
    }


def slots(*sizes: tuple[int, int]) -> list[Manifest]:
    return [{"count": count, "requests": {GPU: str(gpus)}} for count, gpus in sizes]


CASES = {
    "20 bookings": [booking(f"new-{i}", count=2, duration="4h") for i in range(20)],
    "a booking of 1,000 nodes in one zone": [booking("new", count=1000, duration="4h", topology=ZONE)],
    "a booking of 4,500 nodes": [booking("new", count=4500, duration="4h", start=NOW + 100 * 3600)],
    "a booking that never fits": [booking("new", duration="4h", slots=slots((3000, 7), (3000, 6), (3000, 5)))],
    "100 pods that hold": [long_unschedulable(pod(f"big-{i}", gpus=8, berth={"duration": "1h"})) for i in range(100)],
    "5,000 pods that fit nowhere": [long_unschedulable(pod(f"big-{i}", gpus=9)) for i in range(5000)],
    "200 owners of a due booking": [
        booking("new", count=200, gpus=4, duration="4h"),
        *(long_unschedulable(pod(f"owner-{i}", gpus=4, labels={"run": "big"})) for i in range(200)),
    ],
    "a gang of 500": gang(500, gpus=4),
    "a gang of 500 that holds": gang(500, gpus=8),
    "a gang of 500 that preempts": gang(500, gpus=8, priority=10),
    "a gang of 500 with a hard spread": gang(500, gpus=1, topologySpreadConstraints=[SPREAD]),
    "a gang of 500, one to a node": gang(500, gpus=1, affinity=avoiding(HOSTNAME, OWN)),
    "a gang that preempts for a rule": gang(500, gpus=1, priority=10, affinity=avoiding(ZONE, {"workload": "8"})),
    "a gang of 500 in slices of 4": gang(500, gpus=1, topology=f"{ZONE} mode=soft\n{HOSTNAME} size=4"),
    f"a gang of {MAX_SHAPES} shapes": gang(500, MAX_SHAPES, gpus=4),
    f"a gang of {MAX_SIZE:,}": gang(MAX_SIZE, gpus=1),
    f"a gang of {MAX_SIZE:,} in slices of 4": gang(MAX_SIZE, gpus=1, topology=f"{ZONE} mode=soft\n{HOSTNAME} size=4"),
    "a window on every node": [window("w", EVERY_NODE, start=NOW + 600, duration="1h")],
    "a rolling drain of every node": [window("w", EVERY_NODE, start=NOW, drain={"maxUnavailable": "10%"})],
    "the pods of `hostile`": [
        long_unschedulable(made | {"metadata": made["metadata"] | {"name": f"hostile-{i}"}})
        for i, made in enumerate(HOSTILE.values())
    ],
}


def step_times(state: State) -> Iterator[float]:
    for _ in range(PASSES):
        began = time.perf_counter()
        for _ in run_pass(plan(state, NOW), state.apply):
            yield time.perf_counter() - began
            began = time.perf_counter()
        yield time.perf_counter() - began


def longest_step(state: State, manifests: list[Manifest]) -> float:
    """In ms. The objects are taken away again, with the reservations that were made for them."""
    sources = {source.kind: source for source in SOURCES}
    values = [sources[made["kind"]].decode(msgspec.json.encode(made)) for made in manifests]
    for value in values:
        state.apply(Upserted(value))
    longest = max(step_times(state))
    for value in values:
        state.apply(Deleted(type(value), value.key))
    for key in [key for key, reservation in state.reservations.live.items() if reservation.kind is not Kind.BOOKING]:
        state.apply(Deleted(Reservation, key))
    return longest * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds, state = parser.parse_args().rounds, build(5000).state
    gc.freeze()
    runs = [[longest_step(state, manifests) for manifests in CASES.values()] for _ in range(rounds)]
    for title, times in zip(CASES, zip(*runs, strict=True), strict=True):
        print(f"{title:40} {spread(times)} ms")


if __name__ == "__main__":
    main()
