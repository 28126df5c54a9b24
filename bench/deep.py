"""A full cluster with a deep queue, through the real kube-scheduler. One set-up runs at a time."""

import argparse
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench import backlog
from bench.rig import PODS, control_plane, cost, cpu_time, spread, wait, watch_bindings
from extender.kube.wire import Manifest
from extender.model.resources import GPU
from extender.sandbox import objects
from extender.sandbox.cluster import Sandbox, answers

NODES, WAITING, COSTLY = 50, 2000, 600
RELEASE = "30f4c29"
SETUPS = ("stock", RELEASE, "berth", "gated")
ROUND = 11
"""Seconds. kube-scheduler's longest back-off is 10, so by then every pod has had its attempt."""
PATIENCE = 60
"""A binding that takes longer counts as this long."""


def _start_the_release(box: Sandbox) -> None:
    folder = box.folder / RELEASE
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, "extender"], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    command = (sys.executable, "-m", "extender", "serve", "--kubeconfig", box.kubeconfig, "--listen", box.berth_address)
    box.run("berth", "env", "-C", folder, *command).wait_until(lambda: answers(f"{box.berth_url}/readyz"))


def _add_booked_nodes(box: Sandbox) -> None:
    box.api.create_all(backlog.booked_nodes())
    path = "/apis/berth.dev/v1alpha1/namespaces/default/reservations/empty"
    wait(lambda: box.api.get(path).get("status", {}).get("phase") == "Active")


@contextmanager
def _cluster(setup: str, waiting: list[Manifest], *, has_booking: bool = True) -> Iterator[Sandbox]:
    """Full, and at rest. The stock scheduler would fill booked nodes, so it has none."""
    with control_plane(backlog.nodes(NODES)) as box:
        box.api.create_all(backlog.running(NODES))
        box.start_workloads()
        if setup == "stock":
            box.start_stock_scheduler(schedulerName="berth")
        else:
            box.api.create(objects.custom("PlacementPolicy", "default", holds={"after": "5s"}))
            _start_the_release(box) if setup == RELEASE else box.start_berth()
            if has_booking:
                _add_booked_nodes(box)
            box.start_berth_scheduler()
        box.api.create_all([_as_admitted(setup, pod) for pod in waiting])
        wait(lambda: all(pod["status"].get("conditions") for pod in box.api.get(PODS)["items"]), every=3)
        time.sleep(ROUND)
        yield box


def _as_admitted(setup: str, pod: Manifest) -> Manifest:
    return backlog.gated(pod) if setup == "gated" else pod


def _time_to_bind(box: Sandbox, act: Callable[[], object], name: str = "") -> float:
    """From the end of `act` to that pod's binding or, with no name, from its start to the next of any."""
    began: list[float] = []

    def then() -> None:
        began.append(time.monotonic())
        act()
        if name:
            began[0] = time.monotonic()

    def delays(times: dict[str, float]) -> list[float]:
        return [max(at - began[0], 0) for each, at in times.items() if (each == name if name else at > began[0])]

    times = watch_bindings(box, then, lambda times: bool(delays(times)) or time.monotonic() > began[0] + PATIENCE)
    return min(delays(times), default=PATIENCE)


def _end(box: Sandbox, pod: Manifest, newcomer: Manifest | None = None) -> None:
    box.api.patch(pod, {"status": {"phase": "Succeeded"}}, "status")
    if newcomer:
        time.sleep(0.2)
        box.api.create(newcomer)


def _edit_cost(box: Sandbox, pod: Manifest) -> list[float]:
    """In ms, for a label and for an annotation in turn."""
    edits = [{"metadata": {field: {"edit": str(i)}}} for i in range(10) for field in ("labels", "annotations")]
    return [1000 * cost(box, partial(box.api.patch, pod, edit))[0] for edit in edits]


def ends(setups: list[str], rounds: int) -> None:
    """Each round ends a pod that has a whole node. In every second one, a pod that needs no GPU comes just after."""
    running = backlog.running(NODES)
    whole = [pod for pod in running if pod["spec"]["containers"][0]["resources"]["limits"][GPU] == "8"]
    for setup in setups:
        figures = defaultdict(list)
        with _cluster(setup, backlog.waiting(WAITING)) as box:
            schedulers = [name for name in ("berth", "berth-scheduler", "stock-scheduler") if name in box.processes]
            for number, pod in enumerate(whole[:rounds]):
                began, before = time.monotonic(), {name: cpu_time(box, name) for name in schedulers}
                if number % 2:
                    new = _as_admitted(setup, objects.pod(f"new-{number}", berth={"duration": "1m"}))
                    figures["a new pod, s"].append(_time_to_bind(box, partial(_end, box, pod, new), f"new-{number}"))
                else:
                    figures["room freed to a binding, s"].append(_time_to_bind(box, partial(_end, box, pod)))
                time.sleep(max(began + ROUND - time.monotonic(), 1))
                for name in schedulers:
                    figures[f"{name}'s CPU, s"].append(cpu_time(box, name) - before[name])
            if setup != "stock":
                figures["an edit's CPU, ms"] = _edit_cost(box, next(pod for pod in running if pod not in whole))
        print(f"{setup}: " + "; ".join(f"{title} {spread(values, 2)}" for title, values in figures.items()), flush=True)


def edits() -> None:
    """With no booked nodes, so that kube-scheduler sends no waiting pod to filter."""
    for number in (WAITING // 10, WAITING):
        with _cluster("berth", backlog.waiting(number), has_booking=False) as box:
            cost(box, lambda: None)
            idle = 1000 * statistics.median(cost(box, lambda: None)[0] for _ in range(20))
            costs = [each - idle for each in _edit_cost(box, backlog.running(NODES)[0])]
        print(f"{number} waiting: an edit's CPU, ms {spread(costs, 1)}, above {idle:.1f} with no edit", flush=True)


def patterns() -> None:
    """Twenty small pods come in turn, each of which makes kube-scheduler try the costly ones again."""
    medians: dict[str, float] = {}
    for title, setup, number in (("none", "berth", 0), ("with", "berth", COSTLY), ("gated", "gated", COSTLY)):
        delays = []
        with _cluster(setup, backlog.costly(number)) as box:
            for i in range(20):
                new = _as_admitted(setup, objects.pod(f"new-{i}", berth={"duration": "1m"}))
                delays.append(_time_to_bind(box, partial(box.api.create, new), f"new-{i}"))
                _end(box, new)
                time.sleep(0.5)
        medians[title] = statistics.median(delays)
        ratio = medians[title] / medians["none"]
        print(f"costly patterns, {title}: others' time to bind, s {spread(delays, 3)}, {ratio:.1f} times", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=("ends", "edits", "patterns"))
    parser.add_argument("--setups", nargs="+", default=list(SETUPS), choices=SETUPS)
    parser.add_argument("--rounds", type=int, default=10)
    options = parser.parse_args()
    parts = {"ends": partial(ends, options.setups, options.rounds), "edits": edits, "patterns": patterns}
    for name in options.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
