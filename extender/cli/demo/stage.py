"""One side of one scene: namespaces, a pool of nodes and a scheduler."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rich.text import Text

from extender.kube.wire import Manifest
from extender.model.resources import GPU
from extender.sandbox import objects
from extender.sandbox.api import Api
from extender.sandbox.binaries import SandboxError

_POOL = "demo.berth.dev/pool"


class Stage:
    def __init__(self, api: Api, name: str, scheduler: str) -> None:
        self.api = api
        self.name = name
        self.scheduler = scheduler
        self.has_berth = scheduler != objects.STOCK
        self.pool = {_POOL: name}
        self._nodes: dict[str, int] = {}
        self._namespaces: list[str] = []
        self.add_namespace(name)

    def add_namespace(self, name: str) -> None:
        self._namespaces.append(name)
        self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})

    def add_nodes(self, count: int, gpus: int = 8) -> None:
        for _ in range(count):
            name = f"{self.name}-{len(self._nodes) + 1}"
            self._nodes[name] = gpus
            self.api.create(objects.node(name, cpu=64, memory="256Gi", gpus=gpus, labels=self.pool))

    def create(self, manifest: Manifest, namespace: str = "") -> Manifest:
        manifest["metadata"]["namespace"] = namespace or self.name
        return self.api.create(manifest)

    def shape(self, gpus: int) -> dict[str, Any]:
        """The options for a pod on this stage."""
        requests = {"gpus": gpus, "cpu": 4 * gpus, "memory": f"{16 * gpus}Gi"}
        return {**requests, "nodeSelector": self.pool, "scheduler": self.scheduler}

    def submit(self, name: str, gpus: int, namespace: str = "", **options: Any) -> None:
        """Create a pod, and wait until the scheduler has bound it or given up."""
        self.create(objects.pod(name, **self.shape(gpus), **options), namespace)
        self.require(lambda: "conditions" in self.pods()[name]["status"], f"pod {name} was never tried")

    def pods(self) -> dict[str, Manifest]:
        listings = (self.api.get(f"/api/v1/namespaces/{namespace}/pods") for namespace in self._namespaces)
        return {pod["metadata"]["name"]: pod for listing in listings for pod in listing["items"]}

    def finish(self, name: str) -> None:
        pod = {"apiVersion": "v1", "kind": "Pod", **self.pods()[name]}
        self.api.patch(pod, {"status": {"phase": "Succeeded"}}, "status")

    def node_of(self, name: str) -> str:
        return str(self.pods()[name]["spec"].get("nodeName", ""))

    def within(self, seconds: float, happened: Callable[[], object]) -> bool:
        deadline = time.monotonic() + seconds
        while not happened():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True

    def require(self, happened: Callable[[], object], failure: str) -> None:
        if not self.within(60, happened):
            raise SandboxError(f"the demo stopped in {self.name}: {failure}")

    def picture(self, verdict: str, *, good: bool) -> Text:
        """A cell for each GPU, with the initial of the pod that has it, and then the pods that wait."""
        pods = [pod for pod in self.pods().values() if pod["status"]["phase"] in ("Pending", "Running")]
        text = Text()
        for number, (name, gpus) in enumerate(self._nodes.items(), start=1):
            cells = "".join(_cells(pod) for pod in pods if pod["spec"].get("nodeName") == name)
            text.append(f"node {number}  ").append(" ".join(cells.ljust(gpus, "·")) + "\n", style="bold cyan")
        waiting = " ".join(_cells(pod) for pod in pods if not pod["spec"].get("nodeName"))
        text.append(f"waiting {waiting or '-'}\n", style="dim")
        return text.append(verdict, style="green" if good else "red")


def _cells(pod: Manifest) -> str:
    gpus = int(pod["spec"]["containers"][0]["resources"].get("limits", {}).get(GPU, 0))
    return str(pod["metadata"]["name"][0].upper() * gpus)


class Scene(NamedTuple):
    title: str
    story: str
    play: Callable[[Stage], Text]
