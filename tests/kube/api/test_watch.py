"""Answers that no API server gives, but a proxy in front of one may."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from extender.kube.api.access import Access
from extender.kube.api.client import ApiError, connect
from extender.kube.api.watch import Watch
from extender.kube.kinds import SOURCES
from extender.model.errors import InputError

JSON, HTML = "application/json", "text/html"
PAGE = b"<html>\nPlease log in\n</html>"


def source_of(kind):
    return next(each for each in SOURCES if each.kind == kind)


def listing(*items):
    return JSON, json.dumps({"metadata": {"resourceVersion": "1"}, "items": items}).encode()


def change(kind, item):
    return JSON, json.dumps({"type": kind, "object": item}).encode() + b"\n"


def thing(name, **metadata):
    return {"metadata": {"name": name, "uid": f"uid-{name}", "resourceVersion": "2", **metadata}, "spec": {}}


@asynccontextmanager
async def client_given(folder, answers, status=200):
    """A client that gets these answers in turn, and an event that is set when it asks for one more."""
    answers, drained = list(answers), asyncio.Event()

    async def answer(_):
        if not answers:
            drained.set()
            return web.Response(status=503)
        content_type, body = answers.pop(0)
        return web.Response(body=body, content_type=content_type, status=status)

    async with RawTestServer(answer) as server:
        config = {
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "clusters": [{"name": "c", "cluster": {"server": str(server.make_url(""))}}],
        }
        (folder / "config").write_text(json.dumps(config))
        async with connect(Access(str(folder / "config"), "c")) as client:
            yield client, drained


def watched(folder, source, *answers):
    """What the watch reports: `+KEY` or `-KEY`."""

    async def run():
        async with client_given(folder, answers) as (client, drained), asyncio.TaskGroup() as group:
            watch = Watch(client, source, lambda it: told.append(f"+{it.key}"), lambda key: told.append(f"-{key}"))
            task = group.create_task(watch.run())
            await drained.wait()
            task.cancel()

    told = []
    asyncio.run(run())
    return told


@pytest.mark.parametrize(
    "line", [b'{"type": "ADD\n', b"[]\n", b'{"type": "\xff", "object": {}}\n', change("ADDED", 7)[1]]
)
def test_a_garbled_line_leads_to_a_new_list(tmp_path, line):
    answers = listing(thing("a")), (JSON, line), listing(thing("b"))
    assert watched(tmp_path, source_of("Node"), *answers) == ["+a", "+b", "-a"]


@pytest.mark.parametrize("answer", [(HTML, PAGE), (JSON, b'{"type": "ADD')])
def test_a_watch_goes_on_after_a_web_page_or_half_a_line(tmp_path, answer):
    answers = listing(thing("a")), answer, change("ADDED", thing("b"))
    assert watched(tmp_path, source_of("Node"), *answers) == ["+a", "+b"]


@pytest.mark.parametrize("answer", [(HTML, PAGE), (JSON, b"[]"), (JSON, b'{"kind": "Status", "metadata": {}}')])
def test_what_is_no_list_removes_nothing(tmp_path, answer):
    answers = listing(thing("a")), change("ERROR", {"metadata": {}, "code": 410}), answer, listing(thing("a"))
    assert watched(tmp_path, source_of("Node"), *answers) == ["+a", "+a"]


@pytest.mark.parametrize(
    ("kind", "metadata", "key"),
    [
        ("Node", {}, "a"),
        ("PersistentVolumeClaim", {"namespace": "team"}, "team/a"),
        ("ReplicaSet", {"namespace": "team"}, "uid-a"),
    ],
)
def test_an_object_that_cannot_be_read_still_goes_when_it_is_deleted(tmp_path, kind, metadata, key):
    def read(wire):
        if wire.metadata.generation:
            raise InputError("unreadable")
        return source_of(kind).read(wire)

    answers = listing(thing("a", **metadata)), change("DELETED", thing("a", generation=2, **metadata))
    assert watched(tmp_path, replace(source_of(kind), read=read), *answers) == [f"+{key}", f"-{key}"]


@pytest.mark.parametrize(
    ("status", "answer", "cause"),
    [(200, (HTML, PAGE), "is not JSON"), (502, (HTML, PAGE), "^HTTP 502$"), (500, (JSON, b"{"), "^HTTP 500$")],
)
def test_any_request_takes_such_an_answer_for_a_passing_fault(tmp_path, status, answer, cause):
    async def context():
        async with client_given(tmp_path, [answer], status) as (client, _):
            await client.get("/version")

    with pytest.raises(ApiError, match=cause) as error:
        asyncio.run(context())
    assert error.value.is_passing
