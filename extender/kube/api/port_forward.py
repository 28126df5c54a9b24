"""Port-forwarding to a pod, over the WebSocket protocol of `pods/portforward`.

The client in `kubernetes.stream` would send neither the kubeconfig's impersonation nor use its proxy rules.
"""

import asyncio
from contextlib import closing, suppress
from typing import NamedTuple

from aiohttp import ClientWebSocketResponse, WSMsgType

from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import collection_path

_PROTOCOL = "v4.channel.k8s.io"
_DATA = b"\0"
"""A message begins with its channel. The other one carries errors."""
_CHUNK = 1 << 16


class PodPort(NamedTuple):
    namespace: str
    pod: str
    port: int


async def forward(client: Client, target: PodPort, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Join one connection to the pod's port, until either end closes."""
    path = f"{collection_path('v1', 'pods', target.namespace)}/{target.pod}/portforward?ports={target.port}"
    with closing(writer):
        async with await client.websocket(path, _PROTOCOL) as tunnel:
            sending = asyncio.create_task(_send(reader, tunnel))
            try:
                with suppress(ConnectionError):
                    await _receive(tunnel, writer)
            finally:
                sending.cancel()


async def _send(reader: asyncio.StreamReader, tunnel: ClientWebSocketResponse) -> None:
    with suppress(ConnectionError):
        while data := await reader.read(_CHUNK):
            await tunnel.send_bytes(_DATA + data)
    await tunnel.close()


async def _receive(tunnel: ClientWebSocketResponse, writer: asyncio.StreamWriter) -> None:
    opened: set[bytes] = set()
    async for message in tunnel:
        if message.type is not WSMsgType.BINARY:
            return
        channel, data = message.data[:1], message.data[1:]
        if channel not in opened:
            opened.add(channel)  # its first message only names the port
        elif channel == _DATA:
            writer.write(data)
            await writer.drain()
        elif data:
            raise ApiError(0, data.decode(errors="replace"))
