"""Pods bound per second through the real kube-scheduler, with 200 Teams that have limits and with none."""

import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from bench.rig import bind_times, control_plane, cpu_time, spread
from extender.kube.wire import Manifest
from extender.model.resources import GPU
from extender.sandbox import objects
from extender.sandbox.cluster import Sandbox

NODES, PODS, TEAMS = 5000, 3000, 200


class Rate(NamedTuple):
    pods_per_second: float
    cpu_per_pod: float
    """Berth's own, in milliseconds."""


def _team(number: int) -> Manifest:
    """Its pods reach its limit exactly. Every fourth has a smaller one on a pool, which they may meet."""
    gpus = PODS // TEAMS
    limits: list[Manifest] = [{"resources": {GPU: str(gpus), "cpu": "64"}}]
    if number % 4 == 0:
        limits.append({"resources": {GPU: str(gpus // 3)}, "nodeSelector": {"matchLabels": {"pool": "fast"}}})
    return objects.custom("Team", f"t{number}", namespaces=[f"t{number}"], limits=limits)


def _prepare(folder: Path) -> None:
    """Save etcd's data with all but the Teams in it."""
    labels = [{"pool": "slow" if i % 4 else "fast"} for i in range(NODES)]
    nodes = [objects.node(f"n{i}", cpu=32, memory="128Gi", gpus=8, labels=labels[i]) for i in range(NODES)]
    pods = [objects.pod(f"p{i}", memory="1Gi", gpus=1, berth={"duration": "6h"}) for i in range(PODS)]
    for number, pod in enumerate(pods):
        pod["metadata"]["namespace"] = f"t{number % TEAMS}"
    with control_plane(nodes) as box:
        box.api.create_all(
            [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"t{i}"}} for i in range(TEAMS)]
        )
        box.api.create_all(pods)
        box.stop("kube-apiserver")
        box.stop("etcd")
        shutil.copytree(box.folder / "etcd", folder)


def _rate(folder: Path, teams: int) -> Rate:
    box = Sandbox(seed=None)
    shutil.copytree(folder, box.folder / "etcd")
    with box:
        box.api.create_all([_team(number) for number in range(teams)])
        box.start_berth()
        before = cpu_time(box)
        box.start_berth_scheduler()
        times = bind_times(box, PODS, namespace="")
        cpu = cpu_time(box) - before
    return Rate((PODS - 1) / (times[-1] - times[0]), 1000 * cpu / PODS)


def compare_throughput(rounds: int) -> None:
    """The two set-ups take turns to go first."""
    rates: dict[int, list[Rate]] = {0: [], TEAMS: []}
    with tempfile.TemporaryDirectory() as scratch:
        _prepare(Path(scratch, "etcd"))
        for number in range(rounds):
            for teams in sorted(rates, reverse=number % 2 == 1):
                rates[teams].append(_rate(Path(scratch, "etcd"), teams))
    for teams, runs in rates.items():
        speeds, costs = zip(*runs, strict=True)
        print(f"{teams:3} Teams: pods/s {spread(speeds)}, Berth's CPU per pod {spread(costs, 2)} ms")
    pairs = list(zip(rates[TEAMS], rates[0], strict=True))
    speed = spread([ours.pods_per_second / base.pods_per_second for ours, base in pairs], 2)
    cost = spread([ours.cpu_per_pod / base.cpu_per_pod for ours, base in pairs], 2)
    print(f"within a round: pods/s {speed} (at least 0.9), CPU per pod {cost}", flush=True)
