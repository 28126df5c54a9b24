"""Berth's Helm release on the kind cluster."""

from e2e.chart import CHART, HOME, LEASE, helm
from e2e.harness import condition_of, until
from e2e.kind.images import BERTH

_ROLE = "node-role.kubernetes.io/control-plane"


def install(box, *values, chart=CHART, image=BERTH):
    """Install or upgrade. Both replicas go on the control plane, since the tests stop and drain the workers."""
    repository, tag = image.split(":")
    helm(
        *("upgrade", "--install", "berth", chart, "--create-namespace", "--wait", "--timeout=3m"),
        "--take-ownership",
        f"--set=image.repository={repository},image.tag={tag},image.pullPolicy=Never",
        f'--set-json=nodeSelector={{"{_ROLE}":""}}',
        f'--set-json=tolerations=[{{"key":"{_ROLE}","operator":"Exists"}}]',
        *values,
        kubeconfig=box.kubeconfig,
    )
    until_settled(box)


def uninstall(box):
    helm("uninstall", "berth", "--ignore-not-found", "--wait", kubeconfig=box.kubeconfig)
    until(lambda: not replicas(box), "Berth's pods to go", 90)


def replicas(box):
    listed = box.api.get(f"/api/v1/namespaces/{HOME}/pods?labelSelector=app.kubernetes.io/name=berth")
    return {pod["metadata"]["name"]: pod for pod in listed["items"]}


def leader(box):
    holder = box.api.get(LEASE)["spec"].get("holderIdentity", "") if box.api.has(LEASE) else ""
    return holder.rpartition("_")[0]


def until_settled(box):
    """Wait for just two replicas, both Ready, of which one leads."""

    def is_settled():
        pods = replicas(box)
        ready = [condition_of(pod, "Ready").get("status") for pod in pods.values()]
        leaving = any("deletionTimestamp" in pod["metadata"] for pod in pods.values())
        return ready == ["True", "True"] and not leaving and leader(box) in pods

    until(is_settled, lambda: f"two Ready replicas: {[pod['status'] for pod in replicas(box).values()]}", 120)
