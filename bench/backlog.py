"""A full cluster with a deep queue, as objects."""

import random
from itertools import count

from extender.kube.wire import Manifest
from extender.model.names import GATE, PREFIX
from extender.sandbox import objects

SIZES, GANG, BOOKED = (1, 2, 4, 8), 4, 4
SHORTEST, LONGEST = 600, 86400


def nodes(number: int, prefix: str = "n") -> list[Manifest]:
    return [
        objects.node(f"{prefix}{i}", cpu=64, memory="512Gi", gpus=8, labels={"pool": prefix}) for i in range(number)
    ]


def booked_nodes() -> list[Manifest]:
    """They are empty, and their booking has begun."""
    slots = [{"count": BOOKED, "requests": {"nvidia.com/gpu": "8"}, "nodeSelector": {"matchLabels": {"pool": "b"}}}]
    return [*nodes(BOOKED, "b"), objects.booking("empty", slots=slots, duration="30d")]


def running(on: int, seed: int = 1) -> list[Manifest]:
    """They take every GPU, for one to 24 hours."""
    chance, numbers, pods = random.Random(seed), count(), []
    for node in range(on):
        free = 8
        while free:
            gpus = chance.choice([size for size in SIZES if size <= free])
            free -= gpus
            duration = {"duration": f"{chance.randint(3600, LONGEST)}s"}
            pods.append(objects.pod(f"r{next(numbers)}", gpus=gpus, nodeName=f"n{node}", berth=duration))
    return pods


def waiting(number: int, seed: int = 1) -> list[Manifest]:
    """A tenth are in gangs. Each workload has a label and a duration of its own, so that no two are equal."""
    chance, pods = random.Random(seed), list[Manifest]()
    while len(pods) < number:
        name, gpus = f"w{len(pods):05}", chance.choice(SIZES)
        stated = {"duration": f"{round(SHORTEST * (LONGEST / SHORTEST) ** chance.random())}s"}
        if len(pods) % (10 * GANG) == 5 * GANG:
            labels, stated = {"job": name, PREFIX + "gang": name}, stated | {"gang-size": str(GANG)}
            pods += [objects.pod(f"{name}-{i}", gpus=gpus, labels=labels, berth=stated) for i in range(GANG)]
        else:
            pods.append(objects.pod(name, gpus=gpus, labels={"job": name}, berth=stated))
    return pods


def gated(pod: Manifest) -> Manifest:
    """As the webhook would make it."""
    return pod | {"spec": pod["spec"] | {"schedulingGates": [{"name": GATE}]}}


def costly(number: int) -> list[Manifest]:
    """Each has 31 small patterns of its own, of which the last suits no node."""

    def patterns(pod: int) -> str:
        return "\n".join(f"metadata.name regexp x{pod}y{line}|{'^n' if line < 30 else '^z'}" for line in range(31))

    return [objects.pod(f"c{i}", berth={"constraints": patterns(i)}) for i in range(number)]
