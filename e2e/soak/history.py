"""The API server's history, from its etcd: every change in one order, whatever happens to the server itself."""

import json
import subprocess
import threading
import time
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from e2e.soak.checks.checker import Checker

API_SERVER_FLAGS = ("--storage-media-type=application/json",)
_SAME = ("pods", "namespaces", "poddisruptionbudgets", "resourceslices", "reservations", "maintenancewindows", "teams")
_KINDS = {"minions": "nodes", **{kind: kind for kind in (*_SAME, "usagerecords")}}


@contextmanager
def checked(box):
    """A checker that is fed as things happen, and `paused`, a context in which to ask it anything.

    The changes are kept in `history.log` in the sandbox's folder, a line each.
    """
    checker, lock = Checker(), threading.Lock()
    command = [
        *("setpriv", "--pdeathsig=KILL"),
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
                    now, kind, text = time.time(), _KINDS[path[0]], b64decode(event["kv"].get("value", "")).decode()
                    log.write(f"{now:.2f} {kind} {name} {text.strip() or 'null'}\n")
                    with lock:
                        checker.observe(now, kind, name, text and json.loads(text))

    @contextmanager
    def paused():
        assert not reader.done(), f"the history broke off: {reader.result()}"
        with lock:
            yield

    with (
        (box.folder / "history.log").open("w", buffering=1) as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as etcdctl,
        ThreadPoolExecutor() as threads,
    ):
        reader = threads.submit(follow)
        try:
            yield checker, paused
        finally:
            etcdctl.kill()
    reader.result()
