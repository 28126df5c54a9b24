"""The documented steps for attaching Berth to kubeadm's own kube-scheduler."""

import yaml

from e2e.harness import until
from e2e.kind import attach, release
from e2e.kind.cluster import CONTROL_PLANE
from e2e.kind.workloads import real
from extender.sandbox.objects import STOCK, booking, pod

MANIFESTS = "/etc/kubernetes/manifests"
CONFIG = "/etc/kubernetes/scheduler-config.yaml"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/kube-scheduler"


def test_the_clusters_own_scheduler_honours_a_booking(box, bare_cluster):
    cluster = bare_cluster
    release.uninstall(box)
    attach.grant(cluster)
    box.shell(
        CONTROL_PLANE,
        """kubeadm kubeconfig user --client-name berth >/etc/kubernetes/berth.conf
        chown 65532 /etc/kubernetes/berth.conf && chmod 600 /etc/kubernetes/berth.conf""",
    )
    box.write(CONTROL_PLANE, f"{MANIFESTS}/berth.yaml", yaml.safe_dump(attach.static_pod(box.images.berth())))

    holder = box.api.get(LEASE)["spec"]["holderIdentity"]
    box.write(CONTROL_PLANE, CONFIG, attach.scheduler_config("http://127.0.0.1:8888", "/etc/kubernetes/scheduler.conf"))
    scheduler = yaml.safe_load(box.shell(CONTROL_PLANE, f"cat {MANIFESTS}/kube-scheduler.yaml"))
    scheduler["spec"]["volumes"].append({"name": "config", "hostPath": {"path": CONFIG, "type": "File"}})
    (container,) = scheduler["spec"]["containers"]
    container["volumeMounts"].append({"name": "config", "mountPath": CONFIG, "readOnly": True})
    container["command"].append(f"--config={CONFIG}")
    box.write(CONTROL_PLANE, f"{MANIFESTS}/kube-scheduler.yaml", yaml.safe_dump(scheduler))
    until(lambda: box.api.get(LEASE)["spec"].get("holderIdentity", "") not in ("", holder), "a new scheduler", 120)

    cluster.status(cluster.create(booking("training", count=2)), lambda status: status["phase"] == "Active")
    cluster.create(real(pod("stranger", gpus=1, scheduler=STOCK)))
    cluster.refused("stranger", "booked by Reservation training")
    cluster.create(real(pod("owner", gpus=8, scheduler=STOCK, labels={"run": "big"})))
    cluster.running("owner")
    assert not cluster.node_of("stranger")
