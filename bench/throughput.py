"""Pods bound per second through the real kube-scheduler. Each round runs every set-up in turn."""

import argparse
import os
import shutil
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bench.rig import bind_times, control_plane, cpu_time, spread, wait, watch_bindings
from extender.kube.install.scheduler_config import scheduler_config
from extender.kube.wire import Manifest
from extender.model.selectors import ZONE
from extender.sandbox import objects
from extender.sandbox.cluster import Sandbox

NODES, PODS, RUNNING, BOOKINGS, SCHEDULED, REFUSED = 5000, 3000, 30_000, 200, 500, 2000


def _stock(box: Sandbox) -> None:
    """It answers to the name berth here, so that all get the same pods."""
    box.start_stock_scheduler(schedulerName="berth")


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


def _nothing() -> list[Manifest]:
    return []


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
    "stock": Setup(_stock),
    "berth": Setup(_berth),
    "stock-warm": Setup(_stock, _nothing),
    "berth-warm": Setup(_berth, _nothing, "stock-warm"),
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


class Run(NamedTuple):
    rate: float
    cpu: dict[str, float]
    """Each process's, in ms for a pod."""


def _timed(box: Sandbox, begin: Callable[[], object], placed: int = 0) -> Run:
    """CPU counts from the first binding, as the rate does."""
    before: dict[str, float] = {}

    def is_done(times: dict[str, float]) -> bool:
        if len(times) > placed and not before:
            before.update({name: cpu_time(box, name) for name in box.processes})
        return len(times) >= placed + PODS

    times = sorted(watch_bindings(box, begin, is_done).values())[placed:]
    cpu = {name: 1000 * (cpu_time(box, name) - used) / PODS for name, used in before.items()}
    return Run((PODS - 1) / (times[-1] - times[0]), cpu)


def _warm_up(box: Sandbox) -> Callable[[], object]:
    """kube-scheduler places one pod, and is stopped while the rest are made. Gives what continues it."""
    bind_times(box, 1, lambda: box.api.create(objects.pod("first", memory="1Gi")))
    pid = next(process.pid for name, process in box.processes.items() if name.endswith("scheduler"))
    os.kill(pid, signal.SIGSTOP)
    box.api.create_all(_plain())
    return lambda: os.kill(pid, signal.SIGCONT)


def run(setup: Setup, folder: Path) -> Run:
    box = Sandbox(seed=None)
    shutil.copytree(folder, box.folder / "etcd")
    with box:
        setup.start(box)
        return _timed(box, _warm_up(box), placed=1) if setup.contents is _nothing else _timed(box, lambda: None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--setups", nargs="+", default=list(SETUPS), choices=SETUPS)
    parser.add_argument("--keep", help="a folder in which to keep the prepared clusters, for some hours")
    options = parser.parse_args()
    runs: dict[str, list[Run]] = {name: [] for name in options.setups}
    with tempfile.TemporaryDirectory() as scratch:
        saved = options.keep or scratch
        for contents in {SETUPS[name].contents for name in runs}:
            if not Path(saved, contents.__name__).exists():
                prepare(contents, Path(saved, contents.__name__))
        for number in range(options.rounds):
            for name in reversed(runs) if number % 2 else runs:
                runs[name].append(run(SETUPS[name], Path(saved, SETUPS[name].contents.__name__)))
                print(f"{name} {runs[name][-1].rate:.0f}", file=sys.stderr, flush=True)
    for name, made in runs.items():
        baseline = SETUPS[name].baseline if SETUPS[name].baseline in runs else name
        ratios = [each.rate / base.rate for each, base in zip(made, runs[baseline], strict=True)]
        print(f"{name:14} pods/s {spread([each.rate for each in made])}, against {baseline} {spread(ratios, 2)}")
        costs = (f"{process} {statistics.median(each.cpu[process] for each in made):.2f}" for process in made[0].cpu)
        print(f"{'':14} CPU per pod, ms: {', '.join(costs)}")


if __name__ == "__main__":
    main()
