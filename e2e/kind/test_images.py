"""What ordinary containers can show of the images. These tests need no privileged container, and no cluster on kind."""

import json
import subprocess
import time
from base64 import b64encode
from contextlib import contextmanager

import pytest
import trustme
import yaml

from e2e.harness import Cluster, condition_of, until
from e2e.kind import attach
from e2e.kind.cluster import OFFLINE
from e2e.kind.programs import docker
from e2e.kind.workloads import LAST_WORDS, script
from extender.sandbox.cluster import Sandbox, answers
from extender.sandbox.objects import STOCK, custom, node, pod

RESTRICTED = ["--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
CONTENTS = """
import importlib.util, os, zoneinfo
print(os.getuid(), zoneinfo.ZoneInfo("Asia/Tokyo"))
print(importlib.util.find_spec("rattler"), os.access("/opt/berth", os.W_OK))
"""


@contextmanager
def container(*words):
    name = docker("run", "--detach", *words).strip()
    try:
        yield name
    finally:
        subprocess.run(["docker", "logs", name], check=False)
        docker("rm", "--force", "--volumes", name)


def write_user(box, authority, name):
    """A kubeconfig with a client certificate, as `kubeadm kubeconfig user` makes."""
    issued = authority.issue_cert(name, common_name=name)
    config = yaml.safe_load(box.kubeconfig.read_text())
    config["clusters"][0]["cluster"] = {
        "server": box.api.url,
        "certificate-authority-data": b64encode(box.ca.read_bytes()).decode(),
    }
    config["users"][0]["user"] = {
        "client-certificate-data": b64encode(issued.cert_chain_pems[0].bytes()).decode(),
        "client-key-data": b64encode(issued.private_key_pem.bytes()).decode(),
    }
    path = box.folder / f"{name}.conf"
    path.write_text(yaml.safe_dump(config))
    path.chmod(0o644)
    return path


def test_berths_image_has_time_zones_and_no_sandbox_and_cannot_change_itself(images):
    facts = docker("run", "--rm", "--network=none", "--entrypoint=python3", images.berth(), "-c", CONTENTS)
    assert facts.split() == ["65532", "Asia/Tokyo", "None", "False"]


def test_berths_image_serves_the_default_scheduler_as_the_static_pod_says(images, tmp_path):
    spec = attach.static_pod(images.berth())["spec"]["containers"][0]
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "users.crt")
    with Sandbox(api_server_flags=[f"--client-ca-file={tmp_path / 'users.crt'}"]) as box:
        cluster = Cluster(box, "test")
        attach.grant(cluster)
        program, *words = [word.replace("127.0.0.1:8888", box.berth_address) for word in spec["command"]]
        paths = {mount["name"]: mount["mountPath"] for mount in spec["volumeMounts"]}
        kubeconfig = write_user(box, authority, "berth")
        options = [
            *RESTRICTED,
            "--network=host",
            f"--volume={kubeconfig}:{paths['kubeconfig']}:ro",
            f"--tmpfs={paths['tmp']}",
        ]
        (tmp_path / "scheduler.yaml").write_text(attach.scheduler_config(box.berth_url, box.kubeconfig))
        box.run("scheduler", box.bin / "kube-scheduler", f"--config={tmp_path / 'scheduler.yaml'}", "--secure-port=0")
        with container(*options, f"--entrypoint={program}", spec["image"], *words) as berth:
            until(lambda: answers(f"{box.berth_url}/readyz"), "Berth to be ready", 90)
            policy = cluster.create(custom("PlacementPolicy", "default"))
            cluster.status(policy)
            assert condition_of(cluster.read(policy), "Valid")["status"] == "True"
            cluster.add_nodes(node("a", gpus=8))
            cluster.book("training")
            cluster.told("training", "On a, from")
            cluster.create(pod("stranger", gpus=1, scheduler=STOCK))
            cluster.refused("stranger", "booked by Reservation training")
            assert cluster.run("owner", gpus=8, scheduler=STOCK, labels={"run": "big"}) == "a"
            findings = json.loads(cluster.berth("doctor", "--url", box.berth_url, "-o", "json"))["findings"]
            assert {"permissions", "leader", "watches"} <= {each["check"] for each in findings if each["level"] == "ok"}
            assert "warning watches: Not checked" in cluster.berth("doctor")
            docker("stop", "--time=40", berth)
            assert docker("wait", berth).strip() == "0"


def test_the_workload_serves_its_name_and_takes_its_time_over_sigterm(images, tmp_path):
    log = tmp_path / "termination-log"
    log.touch()
    options = ["--network=none", "--hostname=member", f"--volume={log}:/dev/termination-log", "--entrypoint=sh"]
    with container(*options, images.busybox(), "-c", script(exit_after=2)) as name:
        ask = "wget -qO- http://127.0.0.1:8080 || true"
        assert until(lambda: docker("exec", name, "sh", "-c", ask), "its server").strip() == "member"
        began = time.monotonic()
        docker("stop", "--time=30", name)
        assert time.monotonic() - began >= 2
        assert (docker("wait", name).strip(), log.read_text().strip()) == ("143", LAST_WORDS)


def test_the_node_carries_every_image_that_kubeadm_names(images):
    if not images.offline:
        pytest.skip("the official node image is kind's to test")
    version = docker("run", "--rm", "--network=none", "--entrypoint=cat", images.node(), "/kind/version").strip()
    patches = {patch["kind"]: patch for patch in map(yaml.safe_load, OFFLINE["kubeadmConfigPatches"])}
    documents = [
        patches["InitConfiguration"] | {"localAPIEndpoint": {"advertiseAddress": "192.0.2.1"}},
        patches["ClusterConfiguration"] | {"kubernetesVersion": version},
    ]
    config = yaml.safe_dump_all({"apiVersion": "kubeadm.k8s.io/v1beta3", **each} for each in documents)
    with container("--network=none", "--entrypoint=containerd", images.node()) as name:

        def shell(text, **options):
            return docker("exec", "--interactive", name, "sh", "-ec", text, **{"input": "", **options})

        shell("import-images; systemd-analyze verify kubelet.service")
        carried = set(shell("ctr --namespace k8s.io images list --quiet").split())
        named = shell("cat >/kubeadm.yaml; kubeadm config images list --config /kubeadm.yaml", input=config).split()
        # containerd chooses the sandbox image itself, and the cluster has no DNS.
        assert {each.split("/")[1].split(":")[0] for each in set(named) - carried} == {"coredns", "pause"}
        assert shell("containerd config dump | grep sandbox_image").split('"')[1] in carried

        etcd = shell(
            "kubeadm init phase etcd local --config /kubeadm.yaml >&2; cat /etc/kubernetes/manifests/etcd.yaml"
        )
        (spec,) = yaml.safe_load(etcd)["spec"]["containers"]
        assert {spec[probe]["httpGet"]["path"] for probe in spec if probe.endswith("Probe")} == {"/health"}
        source = shell(f"grep {spec['image']} /kind/names").split()[0]
    # etcd refuses a flag that it does not know before it prints its version.
    assert "etcd Version: 3.4.16" in docker("run", "--rm", "--network=none", source, *spec["command"], "--version")
