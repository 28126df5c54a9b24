"""Freeze a release: `python -m e2e.promises.record NAME [CHECKOUT]` runs it, and keeps what it stores and offers."""

import json
import sys
import time
from pathlib import Path

from e2e.harness import ROOT, Cluster, condition_of, member, until
from e2e.promises.interface import crds_of, interface
from e2e.promises.release import FROZEN, NAMESPACE, install_crds, serve
from e2e.proxy import Proxy
from extender.sandbox.cluster import Sandbox
from extender.sandbox.objects import custom, node, pod, window

_BERTH = "/apis/berth.dev/v1alpha1"
_COLLECTIONS = [
    "/api/v1/nodes",
    f"/api/v1/namespaces/{NAMESPACE}/pods",
    *(f"{_BERTH}/{plural}" for plural in ("placementpolicies", "reservations", "maintenancewindows")),
]


def record(folder, checkout):
    if folder.exists():
        sys.exit(f"{folder} is frozen; give the new release a name of its own")
    with Sandbox() as box:
        box.start_workloads()
        install_crds(box, crds_of(checkout))
        cluster = Cluster(box, NAMESPACE)
        box.berth_token = box.token  # whom the proxy signs in as
        with Proxy(box) as proxy:
            serve(box, checkout, proxy.kubeconfig)
            box.start_berth_scheduler()
            _begin_everything(cluster, proxy)
            box.stop("berth-scheduler")
            box.stop("berth")
        objects = {"recordedAt": int(time.time()), "items": list(_dump(box.api))}
        lines = interface(checkout, cluster, serve(box, checkout))
    folder.mkdir(parents=True)
    (folder / "crds.json").write_text(json.dumps(crds_of(checkout), indent=1) + "\n")
    (folder / "objects.json").write_text(json.dumps(objects, indent=1) + "\n")
    (folder / "interface.txt").write_text("\n".join(sorted(lines)) + "\n")
    (folder / "values.yaml").write_text((checkout / "charts" / "berth" / "values.yaml").read_text())


def _begin_everything(cluster, proxy):
    """Each story has nodes of its own. e2e/test_promises.py sees them to their ends."""
    cluster.add_nodes(
        node("booked", gpus=8, labels={"use": "booked"}),
        node("held", cpu=4, labels={"use": "held"}),
        node("spare", labels={"use": "spare"}),
        *(node(f"gang-{number}", cpu=1, labels={"use": "gang"}) for number in range(3)),
        *(node(f"pool-{number}", gpus=1, labels={"use": "pool"}) for number in range(2)),
    )
    cluster.set_holds(after="0s")
    policy = cluster.create(custom("PlacementPolicy", "edited", constraints=["use = spare"], order=["Spread"]))
    cluster.status(policy)
    cluster.api.patch(policy, {"spec": {"constraints": ["use regex ("]}})
    until(lambda: condition_of(cluster.read(policy), "Valid")["status"] == "False", "the bad edit to be noticed")

    assert cluster.book("training", duration="12h")["status"]["phase"] == "Active"
    until(lambda: "berth.dev/scale-down-guards" in cluster.node("booked")["metadata"].get("annotations", {}))

    cluster.run("running", berth={"duration": "2h"}, nodeSelector={"use": "held"})
    cluster.running("running")
    cluster.create(pod("big", cpu=4, nodeSelector={"use": "held"}))
    cluster.reserved("hold")

    drain = cluster.create(window("kernel", {"use": "pool"}, duration="4h", drain={}))
    cluster.status(drain, lambda status: status["nodes"][0]["state"] == "Drained")
    until(lambda: "berth.dev/maintenance" in cluster.node("pool-0")["metadata"]["labels"])

    fault = proxy.add("POST", "/binding", times=10_000)
    cluster.create(*(member("g", number, 2, nodeSelector={"use": "gang"}) for number in range(2)))
    cluster.reserved("gang")
    until(lambda: fault.times < 10_000, "the gang to try to bind")


def _dump(api):
    for path in _COLLECTIONS:
        listed = api.get(path)
        for item in listed["items"]:
            del item["metadata"]["resourceVersion"], item["metadata"]["managedFields"]
            yield {"apiVersion": listed["apiVersion"], "kind": listed["kind"].removesuffix("List")} | item


if __name__ == "__main__":
    record(FROZEN / sys.argv[1], Path(sys.argv[2]).resolve() if sys.argv[2:] else ROOT)
