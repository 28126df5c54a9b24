"""`berth sandbox`."""

import signal
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from extender.cli.terminal import err, say
from extender.kube.manifests.files import read_manifests
from extender.kube.wire import Manifest
from extender.model.names import SANDBOX_MARK
from extender.sandbox.binaries import SandboxError

if TYPE_CHECKING:
    from extender.sandbox.cluster import Sandbox


def run_sandbox(*, files: list[Path] | None) -> None:
    manifests = [manifest for path in files or () for manifest in read_manifests(path)]
    with suppress(KeyboardInterrupt), new_sandbox(manifests) as box:
        from extender.sandbox.loading import load

        with err.status("Starting the control plane"):
            box.start_all()
            load(box.api, manifests)
            mark = {"metadata": {"annotations": {SANDBOX_MARK: "true"}}}
            box.api.request("PATCH", "/api/v1/namespaces/kube-system", mark)
        say(f"The sandbox is up, with {len(manifests)} objects loaded. Ctrl-C ends it. In another terminal:\n")
        say(f"export KUBECONFIG={box.kubeconfig}")
        say(f"export PATH=$PATH:{box.bin}:{sysconfig.get_path('scripts')}")
        say("\nPods with `schedulerName: berth` go to Berth, and the rest to the stock scheduler.")
        while True:
            time.sleep(1)
            for process in box.processes.values():
                process.check()


@contextmanager
def new_sandbox(manifests: list[Manifest] | None = None) -> Iterator["Sandbox"]:
    """A sandbox that is also cleaned up when the process is told to end or loses its terminal."""
    try:
        from extender.sandbox.cluster import Sandbox
        from extender.sandbox.loading import feature_gates
    except ModuleNotFoundError as error:
        raise SandboxError(f"{error}; install Berth with its extra, as berth-scheduler[sandbox]") from None
    if sys.platform != "linux":
        raise SandboxError("the sandbox runs only on Linux")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    with Sandbox(seed=None, gates=feature_gates(manifests or [])) as box:
        yield box
