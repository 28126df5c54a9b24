"""Every change to a test's objects and to the nodes, from the API server's watches, in the order of its storage."""

import json
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from e2e.harness import until

_BERTH = "/apis/berth.dev/v1alpha1"


class Change(NamedTuple):
    version: int
    """kind and the sandbox each have one etcd, whose revisions order the objects of all kinds."""
    plural: str
    manifest: dict
    is_gone: bool = False


@contextmanager
def recorded(cluster):
    """A list of changes, which is filled when the block ends."""
    paths = [
        "/api/v1/nodes",
        f"/api/v1/namespaces/{cluster.namespace}/pods",
        f"{_BERTH}/namespaces/{cluster.namespace}/reservations",
        f"{_BERTH}/maintenancewindows",
    ]
    history = []
    with ExitStack() as stack:
        recorders = [stack.enter_context(_Recorder(cluster.box, path)) for path in paths]
        yield history
        for recorder in recorders:
            recorder.catch_up()
    history += sorted((change for each in recorders for change in each.changes), key=lambda change: change.version)


class _Recorder(threading.Thread):
    """A change of a CRD ends its watches. Only what is changed and undone before the next list can be missed."""

    def __init__(self, box, path):
        super().__init__(daemon=True)
        self.changes = []
        self._box, self._path, self._plural = box, path, path.rpartition("/")[2]
        self._present = {}
        self._lock, self._is_closed = threading.Lock(), False

    def __enter__(self):
        self._kubectl = self._list_and_watch()
        self.start()
        return self

    def __exit__(self, *_):
        with self._lock:
            self._is_closed = True
            self._kubectl.kill()
        self.join()

    def run(self):
        while True:
            with self._kubectl:
                for line in self._kubectl.stdout:
                    if line.endswith(b"\n") and (event := json.loads(line))["type"] != "ERROR":
                        self._note(_version(event["object"]), event["object"], event["type"] == "DELETED")
            with self._lock:
                if self._is_closed:
                    return
                self._kubectl = self._list_and_watch()

    def catch_up(self):
        def has_all():
            assert self.is_alive(), f"the history of {self._plural} broke off"
            listed = self._box.api.get(self._path)["items"]
            return sorted(map(_version, listed)) == sorted(map(_version, list(self._present.values())))

        until(has_all, f"the history of {self._plural} to catch up")

    def _list_and_watch(self):
        listed = self._box.api.get(self._path)
        for uid in self._present.keys() - {each["metadata"]["uid"] for each in listed["items"]}:
            self._note(_version(listed), self._present[uid], is_gone=True)
        for each in listed["items"]:
            known = self._present.get(each["metadata"]["uid"])
            if known is None or _version(known) != _version(each):
                self._note(_version(each), each, is_gone=False)
        kubectl = [self._box.bin / "kubectl", f"--kubeconfig={self._box.kubeconfig}", f"--cache-dir={self._box.folder}"]
        watch = f"--raw={self._path}?watch=true&resourceVersion={_version(listed)}"
        return subprocess.Popen([*kubectl, "get", watch], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)

    def _note(self, version, manifest, is_gone):
        self.changes.append(Change(version, self._plural, manifest, is_gone))
        if is_gone:
            del self._present[manifest["metadata"]["uid"]]
        else:
            self._present[manifest["metadata"]["uid"]] = manifest


def _version(manifest):
    return int(manifest["metadata"]["resourceVersion"])
