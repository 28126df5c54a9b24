"""The server behind the page, against an API server that has one node and nothing else."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import RawTestServer, TestClient, TestServer

from extender.kube.api.access import Access
from extender.kube.api.client import connect
from extender.sandbox.objects import node
from extender.server.page.app import Defaults, page_app
from extender.server.page.live import LiveCluster


async def api_server(request):
    if "watch" in request.query:
        await asyncio.sleep(int(request.query["timeoutSeconds"]))
        return web.Response(content_type="application/json")
    items = [node("a", gpus=8)] if request.path == "/api/v1/nodes" else []
    return web.json_response({"metadata": {"resourceVersion": "1"}, "items": items})


@asynccontextmanager
async def served(folder):
    async with RawTestServer(api_server) as server:
        config = {
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": str(server.make_url(""))}}],
        }
        (folder / "config").write_text(json.dumps(config))
        async with connect(Access(str(folder / "config"), "c")) as client, asyncio.TaskGroup() as group:
            live = LiveCluster(client, ["berth"])
            watching = group.create_task(live.run())
            await live.until_listed()
            async with TestClient(TestServer(page_app(live, Defaults()))) as browser:
                yield live, browser
            watching.cancel()


def test_a_slow_report_does_not_delay_the_answer_about_freshness(tmp_path):
    async def run():
        async with served(tmp_path) as (live, browser):
            done = threading.Event()
            slow = asyncio.create_task(live.ask(lambda *_: done.wait(60)))
            freshness = await (await browser.get("/freshness")).json()
            assert (freshness["problem"], slow.done()) == ("", False)
            done.set()
            assert await slow
            chart = await (await browser.get("/chart")).json()
            assert [lane["node"] for lane in chart["nodes"]] == ["a"]

    asyncio.run(run())
