"""Pods bound per second through the real kube-scheduler, in alternating runs."""

import argparse
from collections.abc import Callable

from bench.rig import bind_times, control_plane, spread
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


def rate(box: Sandbox, setup: str, count: int) -> float:
    """The pods exist before the scheduler starts, so that creating them takes nothing from it."""
    scheduler, start = SETUPS[setup]
    box.api.create_all([objects.pod(f"p{i}", memory="1Gi", scheduler=scheduler) for i in range(count)])
    start(box)
    times = bind_times(box, count)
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
