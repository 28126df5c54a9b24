"""Pods bound per second through the real kube-scheduler, in alternating runs."""

import argparse
import time
from collections.abc import Callable

import urllib3

from bench.rig import PODS, control_plane, spread
from extender.model.selectors import ZONE
from extender.sandbox import objects
from extender.sandbox.cluster import Sandbox


def _berth(box: Sandbox) -> None:
    box.start_berth()
    box.start_berth_scheduler()


SETUPS: dict[str, tuple[str, Callable[[Sandbox], None]]] = {
    "stock": (objects.STOCK, Sandbox.start_stock_scheduler),
    "berth": ("berth", _berth),
}


def bind_times(box: Sandbox, version: str, count: int) -> list[float]:
    """When each of the next `count` pods shows as bound. Counting lines keeps the observer cheap."""
    headers = {
        "Authorization": f"Bearer {box.token}",
        "Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1",
    }
    url = f"{box.api.url}{PODS}?watch=true&fieldSelector=spec.nodeName!=&resourceVersion={version}&timeoutSeconds=600"
    times: list[float] = []
    with urllib3.PoolManager(ca_certs=str(box.ca)) as pool:
        for chunk in pool.request("GET", url, headers=headers, preload_content=False).read_chunked():
            times += [time.monotonic()] * chunk.count(b'{"type":"ADDED"')
            if len(times) >= count:
                return times
    raise TimeoutError(f"only {len(times)} of {count} pods were bound")


def rate(box: Sandbox, setup: str, count: int) -> float:
    """The pods exist before the scheduler starts, so that creating them takes nothing from it."""
    scheduler, start = SETUPS[setup]
    box.api.create_all([objects.pod(f"p{i}", memory="1Gi", scheduler=scheduler) for i in range(count)])
    version = box.api.get(f"{PODS}?limit=1")["metadata"]["resourceVersion"]
    start(box)
    times = bind_times(box, version, count)
    for name in ("stock-scheduler", "berth-scheduler", "berth"):
        box.stop(name)
    return (count - 1) / (times[-1] - times[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--pods", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--setups", nargs="+", default=list(SETUPS), choices=SETUPS)
    options = parser.parse_args()
    nodes = [objects.node(f"n{i}", cpu=32, memory="128Gi", labels={ZONE: f"z{i % 3}"}) for i in range(options.nodes)]
    rates: dict[str, list[float]] = {setup: [] for setup in options.setups}
    for _ in range(options.rounds):
        for setup in options.setups:
            with control_plane(nodes) as box:
                rates[setup].append(rate(box, setup, options.pods))
    baseline = options.setups[0]
    for setup, values in rates.items():
        ratios = [value / base for value, base in zip(values, rates[baseline], strict=True)]
        print(f"{setup:14} pods/s {spread(values)}, against {baseline} {spread(ratios, 2)}")


if __name__ == "__main__":
    main()
