"""Following the Lease of the kube-scheduler beside Berth, so that there is one election and not two."""

import asyncio
import logging
import socket
import time
from typing import NamedTuple

import msgspec

from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import collection_path
from extender.kube.wire import Wire

log = logging.getLogger(__name__)

_ASK_EVERY = 0.5
_TRUSTED_SHARE = 2 / 3
"""Of the Lease's duration, as with kube-scheduler's own renew deadline: Berth stops before a rival can start."""


class LeaseSpec(Wire):
    holder_identity: str = ""
    lease_duration_seconds: int = 15
    lease_transitions: int = 0
    renew_time: str = ""


class _Lease(Wire):
    spec: LeaseSpec


class Term(NamedTuple):
    holder: str
    transitions: int


async def read_lease(client: Client, namespace: str, name: str) -> LeaseSpec:
    path = f"{collection_path('coordination.k8s.io/v1', 'leases', namespace)}/{name}"
    reply = await client.send("GET", path, seconds=3)
    try:
        return msgspec.json.decode(reply, type=_Lease).spec
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ApiError(0, f"the answer from {client.login.server} is not a Lease: {error}") from None


class Follower:
    """It asks and does not watch, since a watch that lags would show an old renewal as new."""

    def __init__(self, client: Client, namespace: str, name: str) -> None:
        self._client, self._namespace, self._name = client, namespace, name
        self._term: Term | None = None
        self._trusted_until = 0.0

    def term(self) -> Term | None:
        """The term, while this host's kube-scheduler holds the Lease and renews it."""
        return self._term if time.monotonic() < self._trusted_until else None

    async def run(self) -> None:
        last: tuple[float, LeaseSpec] | None = None
        complaint = ""
        while True:
            asked = time.monotonic()
            try:
                lease = await read_lease(self._client, self._namespace, self._name)
            except ApiError as error:
                if not error.is_passing and str(error) != complaint:
                    log.warning("cannot read the Lease: %s", complaint := str(error))
            else:
                if lease.holder_identity.rpartition("_")[0] != socket.gethostname():
                    self._term = None
                elif last and lease != last[1] and lease.holder_identity == last[1].holder_identity:
                    # A killed holder's name stays for a while, so only a renewal counts. It came after the last ask.
                    # Taking the Lease does not count: the wait gives the last holder's operator time to stop.
                    self._term = Term(lease.holder_identity, lease.lease_transitions)
                    self._trusted_until = last[0] + lease.lease_duration_seconds * _TRUSTED_SHARE
                last = asked, lease
            await asyncio.sleep(_ASK_EVERY)
