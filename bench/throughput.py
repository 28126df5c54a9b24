"""Pods bound per second through the real kube-scheduler. Each round runs every set-up in turn."""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bench.rig import bind_times, control_plane, spread, wait
from extender.kube.install.scheduler_config import scheduler_config
from extender.kube.wire import Manifest
from extender.model.selectors import ZONE
from extender.sandbox import objects
from extender.sandbox.cluster import Sandbox

NODES, PODS, RUNNING, BOOKINGS, SCHEDULED, REFUSED = 5000, 3000, 30_000, 200, 500, 2000


def _berth(box: Sandbox) -> None:
    box.start_berth()
    box.start_berth_scheduler()


def _berth_once_booked(box: Sandbox) -> None:
    box.start_berth()
    path = "/apis/berth.dev/v1alpha1/reservations"
    wait(lambda: all(each.get("status", {}).get("placements") for each in box.api.get(path)["items"]), every=0.5)
    box.start_berth_scheduler()


def _idle_extender(box: Sandbox) -> None:
    box.run("extender", sys.executable, "-m", "bench.idle_extender", box.berth_address.split(":")[1])
    config = scheduler_config(box.berth_url)
    config["extenders"] = [
        {key: config["extenders"][0][key] for key in ("urlPrefix", "filterVerb", "nodeCacheCapable")}
    ]
    box.start_scheduler("scheduler", config)


def _elsewhere(manifests: list[Manifest]) -> list[Manifest]:
    """kube-scheduler lists this namespace first, and the observer does not watch it."""
    return [each | {"metadata": each["metadata"] | {"namespace": "background"}} for each in manifests]


def _plain() -> list[Manifest]:
    return [objects.pod(f"p{i}", memory="1Gi") for i in range(PODS)]


def _loaded() -> list[Manifest]:
    soon = int(time.time()) + 12 * 3600
    running = [objects.pod(f"r{i}", nodeName=f"n{i % NODES}", berth={"duration": "6h"}) for i in range(RUNNING)]
    bookings = [objects.booking(f"b{i}", count=2, start=soon, duration="4h") for i in range(BOOKINGS)]
    for each in bookings:
        each["spec"]["slots"][0]["requests"]["cpu"] = "24"
    balanced = [
        objects.pod(f"p{i}", memory="1Gi", labels={"berth.dev/group": f"g{i % 30}"}, berth={"balance": ZONE})
        for i in range(PODS)
    ]
    return [*_elsewhere(running + bookings), objects.window("w", {"pool": "old"}, start=soon + 86400), *balanced]


def _with_refused() -> list[Manifest]:
    return _elsewhere([objects.pod(f"r{i}", berth={"drivers": "absent"}) for i in range(REFUSED)]) + _plain()


class Setup(NamedTuple):
    start: Callable[[Sandbox], None]
    contents: Callable[[], list[Manifest]] = _plain
    baseline: str = "stock"


SETUPS = {
    # The stock scheduler answers to the name berth here, so that all get the same pods.
    "stock": Setup(lambda box: box.start_stock_scheduler(schedulerName="berth")),
    "berth": Setup(_berth),
    "loaded": Setup(_berth_once_booked, _loaded, "berth"),
    "refused": Setup(_berth, _with_refused, "berth"),
    "stock-100": Setup(lambda box: box.start_stock_scheduler(schedulerName="berth", percentageOfNodesToScore=1)),
    "idle-extender": Setup(_idle_extender),
}


def prepare(contents: Callable[[], list[Manifest]], folder: Path) -> None:
    """Save etcd's data with everything in it, so that creating the pods takes nothing from a scheduler."""
    labels = [{ZONE: f"z{i % 3}", "pool": "new" if i % (NODES // SCHEDULED) else "old"} for i in range(NODES)]
    with control_plane(
        [objects.node(f"n{i}", cpu=32, memory="128Gi", gpus=8, labels=labels[i]) for i in range(NODES)]
    ) as box:
        box.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "background"}})
        box.api.create_all(contents())
        box.stop("kube-apiserver")
        box.stop("etcd")
        shutil.copytree(box.folder / "etcd", folder)


def rate(setup: Setup, folder: Path) -> float:
    box = Sandbox(seed=None)
    shutil.copytree(folder, box.folder / "etcd")
    with box:
        setup.start(box)
        times = bind_times(box, PODS)
    return (PODS - 1) / (times[-1] - times[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--setups", nargs="+", default=list(SETUPS), choices=SETUPS)
    parser.add_argument("--keep", help="a folder in which to keep the prepared clusters, for some hours")
    options = parser.parse_args()
    rates: dict[str, list[float]] = {name: [] for name in options.setups}
    with tempfile.TemporaryDirectory() as scratch:
        saved = options.keep or scratch
        for contents in {SETUPS[name].contents for name in rates}:
            if not Path(saved, contents.__name__).exists():
                prepare(contents, Path(saved, contents.__name__))
        for _ in range(options.rounds):
            for name, values in rates.items():
                values.append(rate(SETUPS[name], Path(saved, SETUPS[name].contents.__name__)))
                print(f"{name} {values[-1]:.0f}", file=sys.stderr, flush=True)
    for name, values in rates.items():
        baseline = SETUPS[name].baseline if SETUPS[name].baseline in rates else name
        ratios = [value / base for value, base in zip(values, rates[baseline], strict=True)]
        print(f"{name:14} pods/s {spread(values)}, against {baseline} {spread(ratios, 2)}")


if __name__ == "__main__":
    main()
