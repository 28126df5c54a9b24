"""What the benchmarks share."""

import asyncio
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from extender.kube.api.access import Access
from extender.kube.api.client import connect
from extender.kube.api.resource import Source
from extender.kube.api.watch import Watch
from extender.kube.wire import Manifest, Metadata, Wire
from extender.sandbox.cluster import Sandbox

PODS = "/api/v1/namespaces/default/pods"
_GAP, _LONGEST_REST = 0.2, 0.55
"""Berth rests 15 times as long as a pass took, up to 0.5 s. An edit that came sooner would share the next pass."""
_BUSY = 0.01


def data_folder() -> Path:
    folder = Path(os.environ.get("BERTH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        print(f"skipped: no outside data in {folder}; see docs/performance.md")
        sys.exit(0)
    return folder


@contextmanager
def control_plane(nodes: Sequence[Manifest]) -> Iterator[Sandbox]:
    """etcd and the API server with these nodes, and no scheduler yet."""
    with Sandbox(seed=None) as box:
        box.install_crds()
        box.api.create_all(list(nodes))
        yield box


def wait(condition: Callable[[], object], seconds: float = 600, every: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the benchmark's condition never came")
        time.sleep(every)


def spread(values: Sequence[float], digits: int = 0) -> str:
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


class _Named(Wire):
    metadata: Metadata

    @property
    def key(self) -> str:
        return self.metadata.name


def bind_times(
    box: Sandbox, count: int, then: Callable[[], object] = lambda: None, namespace: str = "default"
) -> list[float]:
    """When each of the next `count` pods shows as bound. `then` runs once it is watching. No namespace means all."""
    return sorted(watch_bindings(box, then, lambda times: len(times) >= count, namespace).values())


def watch_bindings(
    box: Sandbox, then: Callable[[], object], until: Callable[[dict[str, float]], bool], namespace: str = "default"
) -> dict[str, float]:
    """By name: when each pod first shows as bound, which for those that are bound already is before `then`."""
    source = Source(
        "v1", "Pod", "pods", _Named, lambda pod: pod, _Named, {"fieldSelector": "spec.nodeName!="}, namespace
    )
    times: dict[str, float] = {}

    async def observe() -> None:
        async with connect(Access(str(box.kubeconfig))) as client, asyncio.timeout(600):
            watch = Watch(client, source, lambda pod: times.setdefault(pod.key, time.monotonic()), lambda _: None)
            task = asyncio.create_task(watch.run())
            await watch.synced.wait()
            await asyncio.to_thread(then)
            while not until(times):
                await asyncio.sleep(0.05)
            task.cancel()

    asyncio.run(observe())
    return times


def cpu_time(box: Sandbox, name: str = "berth") -> float:
    """In seconds, of all that process's threads."""
    threads = Path(f"/proc/{box.processes[name].pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def cost(box: Sandbox, change: Callable[[], object]) -> tuple[float, float]:
    """Berth's CPU time from the change until it is quiet again, and the seconds that took."""
    began, before = time.monotonic(), cpu_time(box)
    change()
    last = before
    time.sleep(_GAP)
    while (used := cpu_time(box)) - last > _BUSY:
        last = used
        time.sleep(_LONGEST_REST)
    return used - before, time.monotonic() - began
