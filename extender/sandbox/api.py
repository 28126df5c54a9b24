"""A blocking client for the sandbox's API server."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import msgspec
import urllib3

from extender.kube.api.client import MERGE_PATCH, ApiError
from extender.kube.api.resource import collection_path
from extender.kube.wire import Manifest


class Api:
    def __init__(self, url: str, ca: Path, token: str) -> None:
        self.url = url
        self._token = token
        self._pool = urllib3.PoolManager(ca_certs=str(ca), maxsize=16, retries=False, timeout=120)
        self._resources: dict[tuple[str, str], tuple[str, bool]] = {}

    def request(self, method: str, path: str, body: object = None) -> Any:
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Content-Type": MERGE_PATCH if method == "PATCH" else "application/json",
        }
        data = None if body is None else msgspec.json.encode(body)
        try:
            response = self._pool.request(method, self.url + path, body=data, headers=headers)
        except urllib3.exceptions.HTTPError as error:
            raise ApiError(0, str(error)) from None
        is_json = response.headers.get("Content-Type", "").startswith("application/json")
        reply = msgspec.json.decode(response.data) if is_json else {"message": response.data.decode()}
        if response.status >= 400:
            raise ApiError(response.status, reply["message"])
        return reply

    def get(self, path: str) -> Any:
        return self.request("GET", path)

    def has(self, path: str) -> bool:
        try:
            self.get(path)
        except ApiError:
            return False
        return True

    def create(self, manifest: Manifest) -> Manifest:
        created: Manifest = self.request("POST", self.collection(manifest), manifest)
        return created

    def create_all(self, manifests: list[Manifest]) -> list[Manifest]:
        """Create several at a time, in no fixed order."""
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(self.create, manifests))

    def patch(self, manifest: Manifest, change: Manifest, subresource: str = "") -> Manifest:
        patched: Manifest = self.request("PATCH", f"{self.path(manifest)}/{subresource}".rstrip("/"), change)
        return patched

    def path(self, manifest: Manifest) -> str:
        return f"{self.collection(manifest)}/{manifest['metadata']['name']}"

    def collection(self, manifest: Manifest) -> str:
        version, kind = manifest["apiVersion"], manifest["kind"]
        if (version, kind) not in self._resources and self.has(root := collection_path(version, "").rstrip("/")):
            for resource in self.get(root)["resources"]:
                if "/" not in resource["name"]:
                    self._resources[version, resource["kind"]] = resource["name"], resource["namespaced"]
        if (version, kind) not in self._resources:
            raise ApiError(404, f"the API server has no kind {kind} in {version}")
        plural, namespaced = self._resources[version, kind]
        return collection_path(version, plural, manifest["metadata"].get("namespace", "default") if namespaced else "")
