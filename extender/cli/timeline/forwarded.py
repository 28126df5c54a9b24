"""`berth timeline --serve` for one who may not list the cluster: the viewer's page, on her own loopback."""

import asyncio

from extender.cli.terminal import complain, say
from extender.cli.viewer import Viewer
from extender.kube.api.client import ApiError, Client
from extender.model.errors import InputError
from extender.server.listeners import Address


async def forward_page(client: Client, address: Address) -> None:
    """Until cancelled. Each connection gets a tunnel of its own, so this outlives a restart of the viewer."""
    viewer, last_failure = Viewer(client), ""

    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal last_failure
        try:
            await viewer.join(reader, writer)
            last_failure = ""
        except ApiError as error:
            if str(error) != last_failure:
                last_failure = str(error)
                complain(last_failure)

    await viewer.request("GET", "/freshness")  # a missing role is told here, and not on the page
    try:
        server = await asyncio.start_server(carry, address.host, address.port)
    except OSError as error:
        raise InputError(f"cannot listen on {address}: {error.strerror}") from None
    say(f"This is the page of {viewer}. It shows the whole cluster, whatever other flags say.")
    say(f"Serving http://{address} until Ctrl-C")
    try:
        await asyncio.Event().wait()
    finally:
        server.close()  # without waiting for a browser to hang up
