"""What the benchmarks share."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from extender.kube.files import Manifest
from extender.sandbox.cluster import Sandbox

PODS = "/api/v1/namespaces/default/pods"


def data_folder() -> Path:
    folder = Path(os.environ.get("BERTH_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        print(f"skipped: no outside data in {folder}; see docs/performance.md")
        sys.exit(0)
    return folder


@contextmanager
def control_plane(nodes: Sequence[Manifest]) -> Iterator[Sandbox]:
    """etcd and the API server with these nodes, and no scheduler yet."""
    with Sandbox() as box:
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
