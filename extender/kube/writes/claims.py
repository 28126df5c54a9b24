"""Writes to ResourceClaims."""

from http import HTTPStatus

from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import collection_path
from extender.kube.kinds import DEVICE_CLAIMS
from extender.model.devices import DeviceClaim


async def deallocate(client: Client, claim: DeviceClaim) -> None:
    """Only the version that was seen. If kube-scheduler has reserved it again since, the write is refused."""
    namespace, name = claim.key.split("/")
    path = f"{collection_path(DEVICE_CLAIMS.api_version, DEVICE_CLAIMS.plural, namespace)}/{name}/status"
    patch = {"metadata": {"resourceVersion": claim.version}, "status": {"allocation": None, "devices": None}}
    try:
        await client.patch(path, patch)
    except ApiError as error:
        if error.status != HTTPStatus.CONFLICT:
            raise
