"""What is frozen of each release, and a cluster put back as that release left it."""

import json
import re
import sys
import time
from base64 import b64encode

import trustme
import urllib3

from e2e.harness import ROOT, until
from extender.model.times import format_time, parse_time
from extender.sandbox.cluster import answers
from extender.sandbox.processes import free_port

FROZEN = ROOT / "tests" / "compatibility" / "releases"
RELEASES = sorted(FROZEN.glob("*/"))
NAMESPACE = "stored"
ETCD_FOLDERS = {
    "Node": "minions",
    "Pod": f"pods/{NAMESPACE}",
    "PlacementPolicy": "berth.dev/placementpolicies",
    "Reservation": f"berth.dev/reservations/{NAMESPACE}",
    "MaintenanceWindow": "berth.dev/maintenancewindows",
}


def python_in(checkout):
    """The words that run Python on a checkout's `extender`."""
    return ["env", "-C", str(checkout), sys.executable]


def serve(box, checkout, kubeconfig=None):
    """Start a checkout's Berth with all its listeners, and give their URLs."""
    status, adopt, pem = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}", box.folder / "adopt.pem"
    authority = trustme.CA()
    authority.cert_pem.write_to_path(box.folder / "adopt-ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    flags = [f"--listen={box.berth_address}", f"--status-listen={status}", f"--adopt-listen={adopt}"]
    flags += [f"--adopt-cert={pem}", f"--kubeconfig={kubeconfig or box.kubeconfig}"]
    berth = box.run("berth", *python_in(checkout), "-m", "extender", "serve", *flags)
    berth.wait_until(lambda: answers(f"{box.berth_url}/readyz"))
    return {"verbs": box.berth_url, "status": f"http://{status}", "adopt": f"https://{adopt}"}


def install_crds(box, crds):
    for crd in box.api.create_all(crds):
        served = f"/apis/berth.dev/v1alpha1/{crd['spec']['names']['plural']}"
        until(lambda served=served: box.api.has(served), served)
    until(lambda: len(box.api.get("/apis/berth.dev/v1alpha1")["resources"]) == 2 * len(crds), "discovery")


def stored_objects(release):
    """With every time moved on as if they were recorded just now, since a gang plan lapses in ten minutes."""
    text = (release / "objects.json").read_text()
    age = int(time.time()) - json.loads(text)["recordedAt"]
    moved = re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", lambda found: format_time(parse_time(found[0]) + age), text)
    return json.loads(moved)["items"]


def restore(box, release):
    """Write straight to etcd: the API server would give new UIDs, by which holds and plans know their pods."""
    install_crds(box, json.loads((release / "crds.json").read_text()))
    objects = stored_objects(release)
    for each in objects:
        key = f"/registry/{ETCD_FOLDERS[each['kind']]}/{each['metadata']['name']}"
        entry = {"key": b64encode(key.encode()).decode(), "value": b64encode(json.dumps(each).encode()).decode()}
        assert urllib3.request("POST", f"{box.etcd_url}/v3/kv/put", json=entry).status == 200
    until(lambda: all(box.api.has(box.api.path(each)) for each in objects), "the stored objects")
    return objects
