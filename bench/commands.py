"""The CPU time of the commands that forecast, on a full cluster with a deep queue, and the forecast's error."""

import argparse
import json
import resource
import subprocess
import sys
import time

from bench import backlog
from bench.rig import control_plane, wait
from extender.cli.cluster import snapshot, with_client
from extender.model.names import SCHEDULER_NAME
from extender.sandbox import objects
from extender.sandbox.cluster import Sandbox
from extender.simulate.forecast import forecast

SIZES = {200: 50, 2000: 50, 20_000: 500}
"""Pods that wait, and nodes."""
WHOLE = 10**9


def _cpu_seconds(*words: object) -> float:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    subprocess.run([sys.executable, "-m", "extender", *map(str, words)], check=True, capture_output=True)
    return used() - before


def _fill(box: Sandbox, nodes: int, waiting: int) -> None:
    """The pods are gated, which spares a status write for each. Berth runs only until it has made its holds."""
    box.api.create(objects.custom("PlacementPolicy", "default", holds={"after": "0s"}))
    box.api.create_all(
        [*backlog.booked_nodes(), *backlog.running(nodes), *map(backlog.gated, backlog.waiting(waiting))]
    )
    box.start_berth()
    wait(lambda: len(box.api.get("/apis/berth.dev/v1alpha1/reservations")["items"]) > 1, every=1)
    box.stop("berth")


def _print_error(box: Sandbox) -> None:
    state = with_client(str(box.kubeconfig), None, lambda client: snapshot(client, [SCHEDULER_NAME]))
    now, uids = int(time.time()), set(state.unschedulable)
    whole, bounded = forecast(state, uids, now, passes=WHOLE).starts, forecast(state, uids, now)
    error = max(abs(pod.started - whole[uid].started) for uid, pod in bounded.starts.items())
    early = sum(pod.started < (bounded.after or 0) for uid, pod in whole.items() if uid not in bounded.starts)
    print(f"  the forecast gives {len(bounded.starts)} of a full replay's {len(whole)} starts, at most {error} s off;")
    print(f"  {early} of the rest start before the time that it names", flush=True)


def measure(waiting: int) -> None:
    nodes = SIZES[waiting]
    with control_plane(backlog.nodes(nodes)) as box:
        _fill(box, nodes, waiting)
        last = backlog.waiting(waiting)[-1]["metadata"]["name"]
        commands = [("explain", last), ("timeline",), ("free", "--gpus=16", "--for=4h"), ("queue",)]
        figures = {words[0]: _cpu_seconds(*words, "--kubeconfig", box.kubeconfig) for words in commands}
        if nodes == SIZES[200]:
            dump = box.folder / "cluster.json"
            contents = [
                *backlog.nodes(nodes),
                *backlog.booked_nodes(),
                *backlog.running(nodes),
                *backlog.waiting(waiting),
            ]
            dump.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": contents}))
            figures["simulate"] = _cpu_seconds("simulate", dump, "--no-stock")
        listed = ", ".join(f"{name} {seconds:.1f}" for name, seconds in figures.items())
        print(f"{waiting} waiting on {nodes} nodes, s of CPU: {listed}", flush=True)
        if waiting == min(SIZES):
            _print_error(box)
        box.api.create(objects.custom("Team", "default"))
        print(f"  with a Team: explain {_cpu_seconds(*commands[0], '--kubeconfig', box.kubeconfig):.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waiting", type=int, nargs="+", default=list(SIZES), choices=SIZES)
    for waiting in parser.parse_args().waiting:
        measure(waiting)


if __name__ == "__main__":
    main()
