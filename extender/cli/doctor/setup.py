"""Where Berth has been installed: by the chart, or beside the cluster's own kube-scheduler."""

from http import HTTPStatus
from typing import NamedTuple

from extender.kube.api.client import Client, unless
from extender.kube.api.resource import collection_path
from extender.kube.wire import Manifest
from extender.model.names import SANDBOX_MARK, SCHEDULER_NAME

SELECTOR = "app.kubernetes.io/name=berth"
_ATTACHED = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/berth-attached"


class Setup(NamedTuple):
    namespace: str
    user: str
    """Whom Berth acts as. Empty if it was not found."""
    groups: tuple[str, ...] = ("system:serviceaccounts",)
    lease: str = SCHEDULER_NAME
    is_attached: bool = False

    def logs_of(self, container: str) -> str:
        source = f"{container}-NODE" if self.is_attached else f"deployment/berth -c {container}"
        return f"`kubectl -n {self.namespace} logs {source}`"


async def find_deployment(client: Client, namespace: str | None) -> Manifest | None:
    found = await client.get(collection_path("apps/v1", "deployments", namespace or ""), labelSelector=SELECTOR)
    return next(iter(found["items"]), None)


async def find_setup(client: Client, deployment: Manifest | None, namespace: str | None) -> Setup:
    if deployment:
        home = deployment["metadata"]["namespace"]
        account = deployment["spec"]["template"]["spec"].get("serviceAccountName", "default")
        return Setup(home, f"system:serviceaccount:{home}:{account}")
    with unless(HTTPStatus.NOT_FOUND), unless(HTTPStatus.FORBIDDEN):
        for subject in (await client.get(_ATTACHED)).get("subjects", ()):
            return Setup("kube-system", subject["name"], groups=(), lease="kube-scheduler", is_attached=True)
    return Setup(namespace or "berth-system", "")


async def is_sandbox(client: Client) -> bool:
    with unless(HTTPStatus.NOT_FOUND), unless(HTTPStatus.FORBIDDEN):
        namespace = await client.get("/api/v1/namespaces/kube-system")
        return SANDBOX_MARK in namespace["metadata"].get("annotations", {})
    return False
