"""A loopback proxy in front of the sandbox's API server, which adds faults on request."""

import asyncio
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from extender.sandbox.processes import free_port


@dataclass
class Fault:
    """For the next `times` requests that match: wait, then answer with `status`, having passed them on or not."""

    method: str
    part: str
    """Of the path and query."""
    status: int = 500
    passes_on: bool = False
    delay: float = 0
    times: int = 1


class Proxy:
    def __init__(self, box):
        self._box, self._port = box, free_port()
        self.kubeconfig = box.write_kubeconfig(
            box.folder / f"proxy-{self._port}", token=box.berth_token, server=f"https://127.0.0.1:{self._port}"
        )
        self.faults = []
        self.requests = []
        self.paused = set()
        """Watches of these resources deliver nothing until they are taken out again."""

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def add(self, *args, **options):
        self.faults.append(fault := Fault(*args, **options))
        return fault

    def cut_watches(self, how):
        """Every open watch is made to `drop`, `expire` or `stall` until `recover`."""
        asyncio.run_coroutine_threadsafe(self._cut(how), self._loop).result()

    def recover(self):
        """End every fault, also those that are under way."""
        self.faults.clear()
        asyncio.run_coroutine_threadsafe(self._recover(), self._loop).result()

    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    async def _cut(self, how):
        self._next_cut.set_result(how)
        self._next_cut = self._loop.create_future()

    async def _recover(self):
        self._recovery.set_result(None)
        self._recovery = self._loop.create_future()
        await self._cut("drop")

    async def _start(self):
        self._next_cut, self._recovery = self._loop.create_future(), self._loop.create_future()
        upstream = ssl.create_default_context(cafile=self._box.ca)
        connector = aiohttp.TCPConnector(ssl=upstream, limit=0)
        self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout())
        own = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        own.load_cert_chain(self._box.folder / "server.pem")
        self._runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True), shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, ssl_context=own).start()

    async def _stop(self):
        await self._runner.cleanup()
        # The runner does not wait for a handler whose client has gone, and the loop must not close on one.
        handlers = asyncio.all_tasks() - {asyncio.current_task()}
        for handler in handlers:
            handler.cancel()
        await asyncio.gather(*handlers, return_exceptions=True)
        await self._session.close()

    async def _handle(self, request):
        self.requests.append((request.method, request.path))
        recovery = self._recovery
        fault = next(
            (f for f in self.faults if f.times and f.method == request.method and f.part in request.path_qs), None
        )
        if fault:
            fault.times -= 1
        if not fault or fault.passes_on:
            headers = {
                key: request.headers[key]
                for key in ("Authorization", "Content-Type", "Accept")
                if key in request.headers
            }
            url, body = self._box.api.url + request.raw_path, await request.read()
            with suppress(aiohttp.ClientError, ConnectionError):
                async with self._session.request(request.method, url, headers=headers, data=body or None) as reply:
                    if request.query.get("watch") == "true" and reply.ok:
                        return await self._stream(request, reply)
                    if not fault:
                        return web.Response(
                            status=reply.status, body=await reply.read(), content_type=reply.content_type
                        )
        await asyncio.wait([recovery], timeout=fault.delay if fault else 0)
        status = fault.status if fault else 502
        return web.json_response({"kind": "Status", "code": status, "message": "a fault in the proxy"}, status=status)

    async def _stream(self, request, reply):
        cut, response = self._next_cut, web.StreamResponse(headers={"Content-Type": "application/json"})
        recovery = self._recovery
        await response.prepare(request)

        async def relay():
            async for line in reply.content:
                while request.path.rpartition("/")[2] in self.paused:
                    await asyncio.sleep(0.02)
                if not cut.done():
                    await response.write(line)

        relaying = asyncio.create_task(relay())
        try:
            await asyncio.wait([relaying, cut], return_when=asyncio.FIRST_COMPLETED)
        finally:
            relaying.cancel()
            await asyncio.gather(relaying, return_exceptions=True)
        if cut.done() and cut.result() == "stall":
            await asyncio.wait([recovery])
        if cut.done() and cut.result() == "expire":
            await response.write(b'{"type":"ERROR","object":{"metadata":{},"code":410,"message":"expired"}}\n')
        return response
