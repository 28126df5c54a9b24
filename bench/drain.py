"""Moves per pod when a pool of 20 nodes, 70% full of Deployments with disruption budgets, is rolled."""

import asyncio
import subprocess
import threading
from collections import Counter
from collections.abc import Callable

from bench.packing import SCHEDULERS, start
from bench.rig import PODS, control_plane, wait
from extender.kube.api.access import Access
from extender.kube.api.client import connect
from extender.kube.api.resource import Source
from extender.kube.api.watch import Watch
from extender.kube.kinds import NODES
from extender.kube.kinds import PODS as POD_SOURCE
from extender.model.selectors import ZONE
from extender.sandbox import objects
from extender.sandbox.cluster import Sandbox

SIZE, CPUS, APPS, REPLICAS = 20, 10, 20, 7
NAMES = [f"n{i:02}" for i in range(SIZE)]
POOL = {"pool": "x"}


class Observer:
    """Follows pods and nodes, and keeps the worst that it saw."""

    def __init__(self, box: Sandbox) -> None:
        self.serving: dict[str, str] = {}
        self.created: set[str] = set()
        self.cordoned: set[str] = set()
        self.most_out = 0
        self.fewest_serving = REPLICAS
        self.rolling = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._watch(box)])
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()

    def settled(self) -> bool:
        return len(self.serving) == APPS * REPLICAS

    async def _watch(self, box: Sandbox) -> None:
        async with connect(Access(str(box.kubeconfig))) as client:
            running = Source(**vars(POD_SOURCE) | {"params": {"fieldSelector": "status.phase=Running"}})
            watches = [Watch(client, running, self._pod, self._lost), Watch(client, NODES, self._node, print)]
            tasks = [asyncio.create_task(watch.run()) for watch in watches]
            await asyncio.to_thread(self._stop.wait)
            for task in tasks:
                task.cancel()

    def _pod(self, pod) -> None:
        self.created.add(pod.uid)
        self.serving[pod.uid] = pod.labels["app"]
        if pod.terminating:
            self._lost(pod.uid)

    def _lost(self, uid: str) -> None:
        if (app := self.serving.pop(uid, None)) and self.rolling:
            self.fewest_serving = min(self.fewest_serving, Counter(self.serving.values())[app])

    def _node(self, node) -> None:
        (self.cordoned.add if node.cordoned else self.cordoned.discard)(node.name)
        self.most_out = max(self.most_out, len(self.cordoned))


def kubectl(box: Sandbox, *words: str) -> None:
    command = [box.bin / "kubectl", f"--kubeconfig={box.kubeconfig}", f"--cache-dir={box.folder}", *words]
    subprocess.run(command, check=True, capture_output=True)


def roll_with_kubectl(box: Sandbox, settled: Callable[[], bool]) -> None:
    for name in NAMES:
        kubectl(box, "drain", name)
        wait(settled)
        kubectl(box, "uncordon", name)


def roll_with_berth(box: Sandbox, settled: Callable[[], bool]) -> None:
    box.api.create(objects.window("roll", POOL, drain={}))
    done = set()

    def drained() -> set[str]:
        nodes = box.api.get("/api/v1/nodes?labelSelector=berth.dev/maintenance=drained")["items"]
        return {node["metadata"]["name"] for node in nodes} - done

    for _ in NAMES:
        wait(lambda: drained() and settled())
        (name,) = drained()
        kubectl(box, "uncordon", name)
        done.add(name)


def roll(scheduler: str) -> str:
    nodes = [objects.node(name, cpu=CPUS, labels={ZONE: f"z{i % 3}", **POOL}) for i, name in enumerate(NAMES)]
    with control_plane(nodes) as box:
        box.start_workloads()
        name, seen = start(box, scheduler), Observer(box)
        try:
            for app in range(APPS):
                box.api.create(objects.deployment(f"app{app}", REPLICAS, memory="6Gi", scheduler=name))
                box.api.create(objects.budget(f"app{app}", maxUnavailable=1))
            wait(seen.settled)
            seen.rolling = True
            (roll_with_berth if scheduler == "berth" else roll_with_kubectl)(box, seen.settled)
            wait(lambda: seen.settled() and len(box.api.get(PODS)["items"]) == APPS * REPLICAS)
        finally:
            seen.close()
    moves = len(seen.created) / (APPS * REPLICAS) - 1
    down = REPLICAS - seen.fewest_serving
    return f"moves per pod {moves:.2f}, most nodes out {seen.most_out}, most replicas of one Deployment down {down}"


if __name__ == "__main__":
    for each in SCHEDULERS:
        print(f"{each:15} {roll(each)}", flush=True)
