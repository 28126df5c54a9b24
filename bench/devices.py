"""What 40,000 devices on 5,000 nodes add to the start-up of `berth serve`, with the cluster of `bench.scale`."""

import argparse
import asyncio
import tempfile
from pathlib import Path

from bench.rig import spread
from bench.scale import StandIn, measure

_NODES = 5000


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    stand_ins = {"device plugins": StandIn(_NODES), "slices": StandIn(_NODES, has_slices=True)}
    results: dict[str, list[tuple[float, float, float]]] = {name: [] for name in stand_ins}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(parser.parse_args().rounds):
            for name, stand_in in stand_ins.items():
                results[name].append(await measure(stand_in, Path(folder), _NODES // 25))
    for name, runs in results.items():
        seconds, memory, _ = zip(*runs, strict=True)
        print(f"{name}: ready in {spread(seconds, 1)} s, {spread(memory)} MiB")


if __name__ == "__main__":
    asyncio.run(main())
