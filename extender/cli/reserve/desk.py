"""The requests that booking makes of the API server. A refusal names the role that is needed."""

import asyncio
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

import msgspec

from extender.cli.answers import Answers
from extender.cli.viewer import NoRoleError
from extender.kube.api.client import ApiError, Client, unless
from extender.kube.api.resource import collection_path
from extender.kube.feed import list_all
from extender.kube.kinds import API_VERSION, NODES, PODS
from extender.kube.wire import Manifest
from extender.model.errors import InputError, quoted
from extender.model.names import CRON_LABEL, SCHEDULER_NAME
from extender.model.pod import Pod
from extender.questions.bookings import SlotChoices, read_booking
from extender.questions.sizing import Sizing

BOOKING, SERIES = "Reservation", "CronReservation"
VERDICT_SECONDS = 30
_SPEC_VERSION = ("uid", "generation")
_NAME = re.compile(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?")


class Desk:
    def __init__(self, client: Client, namespace: str | None, *, dry_run: bool = False) -> None:
        self._client, self.namespace = client, namespace or client.namespace
        self.answers = Answers(client, [SCHEDULER_NAME])
        self._params = {"dryRun": "All"} if dry_run else None
        self._booker = f"the role berth-booker in the namespace {self.namespace}"

    def manifest(self, kind: str, name: str, spec: Manifest) -> Manifest:
        metadata = {"name": name, "namespace": self.namespace}
        return {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}

    async def slot_choices(self, resource: str, reach: Manifest, gpus: int, size: int) -> list[list[Manifest]]:
        """One who may list only nodes gets slots that allow neither for daemons nor for devices in slices."""
        try:
            return await self.answers.ask(SlotChoices(resource, reach, gpus, size))
        except NoRoleError:
            with unless(HTTPStatus.FORBIDDEN):
                nodes = await list_all(self._client, NODES)
                return Sizing(resource, reach, nodes, await self._pods_if_allowed()).choices(gpus, size)
            raise

    async def _pods_if_allowed(self) -> list[Pod]:
        with unless(HTTPStatus.FORBIDDEN):
            return await list_all(self._client, PODS)
        return []

    async def find(self, kind: str, name: str) -> Manifest | None:
        if not _NAME.fullmatch(name):
            raise InputError(f"{quoted(name)} is not a name; use lower-case letters, digits and '-'")
        with unless(HTTPStatus.NOT_FOUND), _needing(self._booker):
            return dict(await self._client.get(f"{self._path(kind)}/{name}"))
        return None

    async def runs_of(self, series: str) -> list[Manifest]:
        with _needing(self._booker):
            listed = await self._client.get(self._path(BOOKING), labelSelector=f"{CRON_LABEL}={series}")
        runs = [run | {"apiVersion": API_VERSION, "kind": BOOKING} for run in listed["items"]]
        return sorted(runs, key=lambda run: read_booking(run).start or 0)

    async def create(self, manifest: Manifest) -> Manifest:
        return await self._send("POST", self._path(manifest["kind"]), manifest)

    async def check(self, manifest: Manifest) -> None:
        """Have the API server validate a new object whose name is still taken."""
        with unless(HTTPStatus.CONFLICT), _needing(self._booker):
            await self._client.send("POST", self._path(manifest["kind"]), manifest, params={"dryRun": "All"})

    async def rewrite(self, old: Manifest, spec: Manifest) -> Manifest:
        """It fails with a conflict if the object has changed since it was read."""
        return await self._send("PUT", self._path_of(old), old | {"spec": spec})

    async def respecify(self, old: Manifest, spec: Manifest) -> Manifest:
        """It fails with a conflict only if the spec has changed: Berth may write the status at any moment."""
        while True:
            try:
                return await self.rewrite(old, spec)
            except ApiError as error:
                if error.status != HTTPStatus.CONFLICT:
                    raise
                latest: Manifest = await self._client.get(self._path_of(old))
                if latest == old or any(latest["metadata"][key] != old["metadata"][key] for key in _SPEC_VERSION):
                    raise
                old = latest

    async def delete(self, old: Manifest, *same: str) -> None:
        """`same` names more fields of its metadata that must not have changed."""
        preconditions = {field: old["metadata"][field] for field in ("uid", *same)}
        options = {"preconditions": preconditions, "propagationPolicy": "Background"}
        # With a body, the API server reads no options from the query.
        await self._send("DELETE", self._path_of(old), options | ({"dryRun": ["All"]} if self._params else {}))

    async def judged(self, written: Manifest) -> Manifest | None:
        """The object once Berth has answered this version of its spec. None if it does not in time."""
        deadline = time.monotonic() + VERDICT_SECONDS
        while time.monotonic() < deadline:
            with _needing(self._booker):
                latest: Manifest = await self._client.get(self._path_of(written))
            conditions = latest.get("status", {}).get("conditions", ())
            if any(each.get("observedGeneration", 0) >= written["metadata"]["generation"] for each in conditions):
                return latest
            await asyncio.sleep(0.1)
        return None

    async def verdict(self, written: Manifest) -> Manifest:
        if latest := await self.judged(written):
            return latest
        raise InputError(
            f"the {written['kind']} was created, but had no verdict after {VERDICT_SECONDS} s; is Berth up?"
        )

    async def _send(self, method: str, path: str, body: Manifest) -> Manifest:
        with _needing(self._booker):
            return dict(msgspec.json.decode(await self._client.send(method, path, body, params=self._params)))

    def _path(self, kind: str) -> str:
        return collection_path(API_VERSION, f"{kind.lower()}s", self.namespace)

    def _path_of(self, manifest: Manifest) -> str:
        return f"{self._path(manifest['kind'])}/{manifest['metadata']['name']}"


@contextmanager
def _needing(role: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        # Quotas and admission policies answer with the same status, and no role helps with those.
        if error.status != HTTPStatus.FORBIDDEN or " cannot " not in str(error):
            raise
        raise ApiError(error.status, f"{error}\nThis needs {role}; ask an administrator to bind it.") from None
