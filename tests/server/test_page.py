"""The server behind the page, against an API server that has one node and nothing else."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import RawTestServer, TestClient, TestServer

from extender.kube.api.access import Access
from extender.kube.api.client import connect
from extender.report import front_page
from extender.report.pages import Defaults
from extender.sandbox.objects import node
from extender.server.page.app import page_app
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


def test_a_slow_queue_does_not_delay_the_calendar(tmp_path, monkeypatch):
    begun, done = threading.Event(), threading.Event()
    monkeypatch.setattr(front_page, "queue", lambda *_: begun.set() or done.wait(20))

    async def run():
        async with served(tmp_path) as (_, browser):
            queue = asyncio.ensure_future(browser.get("/queue"))
            await asyncio.to_thread(begun.wait)
            calendar = await (await browser.get("/calendar")).json()
            done.set()
            assert (len(calendar["nodes"]), await (await queue).json()) == (1, True)

    asyncio.run(run())


def test_the_finder_offers_a_command_and_refuses_bad_input_plainly(tmp_path):
    async def run():
        async with served(tmp_path) as (_, browser):
            offers = await (await browser.get("/free?gpus=4&hours=1.5&namespace=lab&nodes=&name=")).json()
            (option,) = offers["options"]
            assert option["command"] == (
                f"berth reserve my-booking --gpus 4 --slot-size 4 --start {option['start']} --for 1h30m "
                "--owners run=my-booking -n lab"
            )
            for query, advice in {
                "hours=1": "whole number of GPUs",
                "gpus=1&hours=nan": "number of hours",
                "gpus=9&hours=1": "have only 8",
                "gpus=1&hours=1&name=a;b": "lower-case letters",
                "gpus=1&hours=1&nodes=a+b": "is not a selector",
            }.items():
                reply = await browser.get(f"/free?{query}")
                assert (reply.status, advice in await reply.text()) == (400, True), query

    asyncio.run(run())
