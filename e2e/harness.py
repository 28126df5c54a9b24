"""A test's view of the cluster: its own namespace, and ways to wait on what happens there."""

import json
import os
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
import urllib3
from prometheus_client.parser import text_string_to_metric_families

from e2e import forks
from extender.sandbox import objects
from extender.sandbox.loading import load
from extender.sandbox.node_faults import FAULT

ROOT = Path(__file__).parents[1]
_CLEARED = {
    "/apis/batch/v1": ["cronjobs", "jobs"],
    "/apis/apps/v1": ["deployments", "replicasets", "statefulsets", "daemonsets"],
    "/apis/policy/v1": ["poddisruptionbudgets"],
    "/api/v1": ["pods"],
    "/apis/berth.dev/v1alpha1": ["cronreservations", "reservations"],
}
_CLEARED_GLOBALLY = [
    "/apis/berth.dev/v1alpha1/maintenancewindows",
    "/apis/berth.dev/v1alpha1/placementpolicies",
    "/apis/berth.dev/v1alpha1/teams",
    "/apis/berth.dev/v1alpha1/usagerecords",
    "/api/v1/nodes?labelSelector=!node-role.kubernetes.io/control-plane",
]


def data_folder():
    folder = Path(os.environ.get("BERTH_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no outside data in {folder}; see docs/performance.md")
    return folder


def until(condition, what="", seconds=45):
    """The condition's first true value."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"gave up waiting: {what() if callable(what) else what}"
        time.sleep(min(0.05 + waited / 20, 0.25))
    return value


def complaints(log):
    """The lines that tell of a crash or a lacking right.

    kopf 1.45 fails an assertion of its own, to no effect, if it is stopped while a watch awaits its headers.
    """
    lines = (line for line in log.splitlines() if "stream.<locals>.request_cancel_callback" not in line)
    return [line for line in lines if "Traceback" in line or "is forbidden: User" in line]


def soon(seconds):
    return int(time.time()) + seconds


def member(gang, number, size, *, berth=None, **options):
    wishes = {"gang-size": str(size), **(berth or {})}
    return objects.pod(f"{gang}-{number}", labels={"berth.dev/gang": gang}, berth=wishes, **options)


def condition_of(manifest, kind):
    return next((each for each in manifest.get("status", {}).get("conditions", []) if each["type"] == kind), {})


class Cluster:
    def __init__(self, box, namespace):
        self.box, self.api, self.namespace = box, box.api, namespace
        self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})

    def create(self, *manifests):
        for manifest in manifests:
            manifest["metadata"].setdefault("namespace", self.namespace)
        return [self.api.create(manifest) for manifest in manifests][-1]

    def create_at_once(self, manifests):
        for manifest in manifests:
            manifest["metadata"].setdefault("namespace", self.namespace)
        return self.api.create_all(manifests)

    def read(self, manifest):
        return self.api.get(self.api.path(manifest))

    def delete(self, manifest, **options):
        self.api.request("DELETE", self.api.path(manifest), {"propagationPolicy": "Background", **options})

    def items(self, plural, root="/api/v1"):
        listed = self.api.get(f"{root}/namespaces/{self.namespace}/{plural}")
        kind = {"apiVersion": listed["apiVersion"], "kind": listed["kind"].removesuffix("List")}
        return {item["metadata"]["name"]: kind | item for item in listed["items"]}

    def pod(self, name):
        return self.api.get(f"/api/v1/namespaces/{self.namespace}/pods/{name}")

    def node(self, name):
        return self.api.get(f"/api/v1/nodes/{name}")

    def node_of(self, name):
        return self.pod(name)["spec"].get("nodeName")

    def message(self, name):
        return condition_of(self.pod(name), "PodScheduled").get("message", "")

    def bound(self, name, **options):
        return until(lambda: self.node_of(name), lambda: f"{name} to bind: {self.message(name)}", **options)

    def refused(self, name, text):
        """Wait until the pod's message holds the text."""
        until(lambda: text in self.message(name), lambda: f"{text!r} on {self.node_of(name) or self.message(name)!r}")
        assert not self.node_of(name)
        return self.message(name)

    def run(self, name, **options):
        """Create a pod, and give the node that it binds to."""
        self.create(objects.pod(name, **options))
        return self.bound(name)

    def finish(self, name):
        self.api.patch(self.pod(name), {"status": {"phase": "Succeeded"}}, "status")

    def spread(self, prefix=""):
        """Live pods by node. None counts those that wait."""
        return Counter(
            pod["spec"].get("nodeName")
            for name, pod in self.items("pods").items()
            if name.startswith(prefix)
            and "deletionTimestamp" not in pod["metadata"]
            and pod["status"]["phase"] in ("Pending", "Running")
        )

    def all_bound(self, count, prefix="", **options):
        def settled():
            spread = self.spread(prefix)
            return spread if None not in spread and spread.total() == count else None

        return until(settled, lambda: f"{count} pods to bind: {self.spread(prefix)}", **options)

    def events(self, name):
        events = self.items("events").values()
        return " ".join(event.get("message", "") for event in events if event["involvedObject"]["name"] == name)

    def told(self, name, text):
        until(lambda: text in self.events(name), lambda: f"an Event with {text!r}: {self.events(name)}")

    def _knows(self, names):
        probe = {"Pod": objects.pod("probe", cpu=10**6), "NodeNames": list(names)}
        return "not yet known" not in json.dumps(self.verb("filter", probe).json())

    def knows_nodes(self, *names):
        """Wait until Berth's watch has shown these nodes."""
        until(lambda: self._knows(names), "Berth to see the nodes")

    def add_nodes(self, *nodes):
        self.create_at_once(nodes)
        self.knows_nodes(*(node["metadata"]["name"] for node in nodes))

    def remove_node(self, name):
        self.delete(objects.node(name))
        until(lambda: not self._knows([name]), "Berth to see the node go")

    def verb(self, verb, body):
        data = body if isinstance(body, bytes) else json.dumps(body)
        return urllib3.request("POST", f"{self.box.berth_url}/{verb}", body=data, timeout=40)

    def metric(self, name, **labels):
        text = urllib3.request("GET", f"{self.box.berth_url}/metrics").data.decode()
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    def reservations(self, kind=None):
        found = self.items("reservations", "/apis/berth.dev/v1alpha1")
        return {
            name: each
            for name, each in found.items()
            if kind in (None, each["metadata"].get("labels", {}).get("berth.dev/kind"))
        }

    def status(self, manifest, check=lambda _: True):
        """Wait for a status that passes the check."""

        def passing():
            status = self.read(manifest).get("status")
            return status if status and check(status) else None

        return until(passing, lambda: f"another status than {self.read(manifest).get('status')}")

    def book(self, name, **options):
        """Create a booking, and wait for its verdict."""
        made = self.create(objects.booking(name, **options))
        self.status(made)
        return self.read(made)

    def reserved(self, kind):
        """Wait for one of Berth's own Reservations, and give its status."""
        return until(lambda: next((r.get("status") for r in self.reservations(kind).values()), None), f"a {kind}")

    def running(self, *names):
        until(lambda: all(self.pod(name)["status"]["phase"] == "Running" for name in names), f"{names} to run")

    def evicted(self):
        """The pods on which Berth has posted an Event about their eviction."""
        events = self.items("events").values()
        return sorted(event["involvedObject"]["name"] for event in events if event["reason"] == "Evicted")

    def fault(self, node, fault):
        """Have the stand-in give a node a fault or, with None, mend it."""
        self.api.patch(objects.node(node), {"metadata": {"labels": {FAULT: fault}}})

    def gone(self, name):
        until(lambda: name not in self.items("pods"), f"{name} to go")

    def install_crd(self, group, version, kind, scope="Namespaced"):
        """Another project's CRD, with a schema that takes anything."""
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        metadata = {"name": f"{kind.lower()}s.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}}
        load(
            self.api,
            [
                {
                    "apiVersion": "apiextensions.k8s.io/v1",
                    "kind": "CustomResourceDefinition",
                    "metadata": metadata,
                    "spec": spec,
                }
            ],
        )
        until(
            lambda: (
                self.api.has(f"/apis/{group}/{version}/{kind.lower()}s") and self.api.has(f"/apis/{group}/{version}")
            )
        )

    def set_holds(self, **holds):
        policy = self.create(objects.custom("PlacementPolicy", "default", holds=holds))
        self.status(policy)

    def restart_berth(self):
        """`kill -9`, then start again."""
        self.box.start_berth()

    def kubectl(self, *words, **options):
        return self._command([self.box.bin / "kubectl", f"--cache-dir={self.box.folder}", *words], **options)

    def berth(self, *words, **options):
        return self._command([sys.executable, "-m", "extender", *words], **options)

    def _command(self, words, check=True, namespace=None, **options):
        words = [*words, "--kubeconfig", self.box.kubeconfig, "-n", namespace or self.namespace]
        done = forks.run(words, **options)
        assert (done.returncode == 0) == check, done.stdout + done.stderr
        return done.stdout if check else done.stdout + done.stderr

    def clear(self):
        now = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        for root, plurals in _CLEARED.items():
            for plural in plurals:
                self.api.request("DELETE", f"{root}/namespaces/{self.namespace}/{plural}", now)
        for path in _CLEARED_GLOBALLY:
            self.api.request("DELETE", path, now)
        # A finalizer may keep a pod for a moment, and a controller may replace one, on the next test's nodes.
        until(lambda: not self.api.request("DELETE", f"/api/v1/namespaces/{self.namespace}/pods", now)["items"])
