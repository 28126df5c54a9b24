"""Time to ready, memory and the event loop's longest stall of `berth serve`, fed by a stand-in API server."""

import argparse
import asyncio
import re
import sys
import tempfile
import time
from pathlib import Path

import aiohttp
import msgspec
import yaml
from aiohttp import web

from bench import synthetic
from bench.rig import spread
from extender.model.resources import GPU
from extender.sandbox import objects
from extender.sandbox.processes import Process, free_port

_PAGE = 500
_EXPIRED = b'{"type":"ERROR","object":{"metadata":{},"code":410}}\n'


class StandIn:
    """Serves lists that are encoded beforehand, keeps watches open until told to expire them, and takes any write."""

    def __init__(self, size: int, *, has_slices: bool = False) -> None:
        contents = {
            "nodes": list(synthetic.nodes(size, has_plugin=not has_slices)),
            "resourceslices": list(synthetic.slices(size * has_slices)),
            "deviceclasses": [msgspec.json.encode(objects.device_class(extendedResourceName=GPU))] * has_slices,
            "pods": [*synthetic.pods(size), *synthetic.waiting(size // 50)],
            "reservations": list(synthetic.bookings(size // 25)),
        }
        self._pages = {plural: self._paged(items) for plural, items in contents.items()}
        self.expire = asyncio.Event()
        self.statuses: set[str] = set()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.method != "GET":
            self.statuses.add(request.path)
            return web.json_response({})
        if request.path in ("/api", "/apis"):
            return web.json_response({"versions": [], "groups": []})
        if request.query.get("watch"):
            response = web.StreamResponse(headers={"Content-Type": "application/json"})
            await response.prepare(request)
            try:
                await asyncio.wait_for(self.expire.wait(), 20)
                await response.write(_EXPIRED)
            except TimeoutError:
                pass
            return response
        pages = self._pages.get(request.path.rpartition("/")[2]) or self._paged([])
        return web.Response(body=pages[int(request.query.get("continue") or 0)], content_type="application/json")

    @staticmethod
    def _paged(items: list[bytes]) -> list[bytes]:
        starts = range(0, len(items) or 1, _PAGE)
        tokens = [*map(str, range(1, len(starts))), ""]
        return [
            b'{"metadata":{"resourceVersion":"1","continue":"%s"},"items":[%s]}'
            % (token.encode(), b",".join(items[start : start + _PAGE]))
            for start, token in zip(starts, tokens, strict=True)
        ]


async def measure(stand_in: StandIn, folder: Path, bookings: int) -> tuple[float, float, float]:
    """Seconds to ready, peak MiB after a relist, and the slowest answer in ms while it plans and relists."""
    runner, port, address = (
        web.ServerRunner(web.Server(stand_in.handle), shutdown_timeout=0),
        free_port(),
        f"127.0.0.1:{free_port()}",
    )
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    context = {"name": "x", "context": {"cluster": "x", "user": "x"}}
    cluster = {"name": "x", "cluster": {"server": f"http://127.0.0.1:{port}"}}
    config = {
        "clusters": [cluster],
        "users": [{"name": "x", "user": {"token": "x"}}],
        "contexts": [context],
        "current-context": "x",
    }
    (folder / "kubeconfig").write_text(yaml.safe_dump(config))
    stand_in.statuses.clear()
    began = time.monotonic()
    berth = Process(
        [sys.executable, "-m", "extender", "serve", f"--kubeconfig={folder}/kubeconfig", f"--listen={address}"],
        folder / "berth.log",
    )
    slowest = 0.0
    async with aiohttp.ClientSession() as session, asyncio.timeout(300):

        async def is_ready(pause: float = 0.002) -> bool:
            nonlocal slowest
            await asyncio.sleep(pause)
            berth.check()
            asked = time.monotonic()
            try:
                async with session.get(f"http://{address}/readyz") as response:
                    slowest = max(slowest, time.monotonic() - asked)
                    return response.ok
            except aiohttp.ClientConnectionError:
                return False

        while not await is_ready(0.05):
            pass
        seconds, slowest = time.monotonic() - began, 0.0
        while sum("/reservations/b" in path for path in stand_in.statuses) < bookings + 4:  # and four holds
            await is_ready()
        stand_in.expire.set()
        stand_in.expire.clear()
        while await is_ready():
            pass
        while not await is_ready():
            pass
        for _ in range(1000):
            await is_ready()
    memory = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{berth.pid}/status").read_text())[0]) / 1024
    berth.stop()
    await runner.cleanup()
    return seconds, memory, slowest * 1000


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    stand_ins = {size: StandIn(size) for size in (500, 5000)}
    results: dict[int, list[tuple[float, float, float]]] = {size: [] for size in stand_ins}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(rounds):
            for size, stand_in in stand_ins.items():
                results[size].append(await measure(stand_in, Path(folder), size // 25))
    for size, runs in results.items():
        seconds, memory, stall = zip(*runs, strict=True)
        print(f"{size} nodes: ready in {spread(seconds, 1)} s, {spread(memory)} MiB, longest stall {spread(stall)} ms")


if __name__ == "__main__":
    asyncio.run(main())
