"""The API server's history, from its etcd: every change in one order, whatever happens to the server itself."""

import json
import subprocess
import threading
import time
from base64 import b64decode
from contextlib import contextmanager

from e2e.soak.checker import Checker

API_SERVER_FLAGS = ("--storage-media-type=application/json",)
_KINDS = {
    "minions": "nodes",
    **{kind: kind for kind in ("pods", "poddisruptionbudgets", "reservations", "maintenancewindows")},
}


@contextmanager
def checked(box):
    """A checker that is fed as things happen, and the lock to hold while asking it anything."""
    checker, lock = Checker(), threading.Lock()
    command = [
        box.bin / "etcdctl",
        f"--endpoints={box.etcd_url}",
        "watch",
        "--prefix",
        "/registry/",
        "--rev=1",
        "-w",
        "json",
    ]

    def follow():
        for line in etcdctl.stdout:
            for event in json.loads(line)["Events"]:
                *path, name = b64decode(event["kv"]["key"]).decode().replace("/berth.dev/", "/").split("/")[2:]
                if path and path[0] in _KINDS:
                    value = event["kv"].get("value")
                    with lock:
                        checker.observe(time.time(), _KINDS[path[0]], name, value and json.loads(b64decode(value)))

    with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as etcdctl:
        reader = threading.Thread(target=follow)
        reader.start()
        try:
            yield checker, lock
            assert reader.is_alive(), "the history broke off"
        finally:
            etcdctl.kill()
            reader.join()
