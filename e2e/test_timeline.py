"""`berth timeline`, in a terminal and in real Chromium."""

import shutil
import sys

import pytest
import urllib3
from playwright.sync_api import sync_playwright

from e2e.harness import soon, until
from extender.model.selectors import HOSTNAME, ZONE
from extender.report.chart import draw_up
from extender.report.pages import page
from extender.sandbox.cluster import answers
from extender.sandbox.objects import node, pod, window
from extender.sandbox.processes import free_port
from tests import builders

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def tab():
    """A browser tab, with the requests and errors that come from it."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        tab = browser.new_page()
        tab.requests, errors = [], []
        tab.on("request", lambda request: tab.requests.append(request.url))
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
        assert errors == []


@pytest.fixture
def busy(cluster):
    cluster.add_nodes(*(node(name, gpus=8, labels={"pool": name}) for name in "abc"))
    cluster.book("friday", start=soon(6 * 3600), duration="6h")
    cluster.status(cluster.create(window("kernel", {HOSTNAME: "c"}, start=soon(12 * 3600), duration="4h")))
    cluster.run("train", gpus=8, berth={"duration": "3h"})
    cluster.create(pod("odd", gpus=1, berth={"constraints": f"k = [red]\x1b[31m{MARKUP}"}))
    cluster.refused("odd", "didn't meet")
    return cluster


def test_the_terminal(busy):
    text = busy.berth("timeline")
    lines = {line[0]: line[1:].strip() for line in text.splitlines() if line[:2] in ("a ", "b ", "c ")}
    assert [("█" in line, "B" in line, "M" in line) for line in lines.values()] == [
        (True, True, False),
        (False, False, False),
        (False, False, True),
    ]
    assert "\x1b" not in text
    assert "[red]\\x1b[31m</script>" in text
    assert "\na " not in busy.berth("timeline", "-l", "pool=b", "--resource", "cpu")


def test_the_page_stands_alone_and_keeps_text_as_text(busy, tab, tmp_path):
    busy.berth("timeline", "--html", tmp_path / "t.html")
    tab.goto((tmp_path / "t.html").as_uri())
    tab.hover("#lanes .booking")
    assert "/friday" in tab.inner_text("#tip")
    width = float(tab.get_attribute("#lanes .pod", "width"))
    tab.click("#in")
    assert float(tab.get_attribute("#lanes .pod", "width")) == pytest.approx(2 * width, rel=0.05)
    light = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    tab.click("#theme")
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") != light
    assert MARKUP in tab.inner_text("#queue")
    assert (tab.locator("img").count(), tab.locator("#lanes .now").count(), tab.requests) == (0, 1, [tab.url])


def test_the_live_page_follows_the_cluster(busy, tab):
    port = free_port()
    words = ["timeline", "--serve", f"--port={port}", f"--kubeconfig={busy.box.kubeconfig}"]
    busy.box.run("timeline", sys.executable, "-m", "extender", *words).wait_until(
        lambda: answers(f"http://127.0.0.1:{port}")
    )
    tab.goto(f"http://127.0.0.1:{port}")
    busy.run("more", gpus=2)
    until(lambda: tab.locator("#lanes .pod").count() == 2)
    assert all(url.startswith(f"http://127.0.0.1:{port}/") for url in tab.requests)
    assert urllib3.request("GET", f"http://127.0.0.1:{port}/chart", headers={"Host": "other.test"}).status == 403
    busy.box.stop("timeline")


def test_5000_nodes_are_grouped(tab, tmp_path):
    nodes = [builders.node(f"n{i}", zone=MARKUP) for i in range(5000)]
    state = builders.cluster(*nodes, *(builders.timed(3600, on=each.name) for each in nodes))
    (tmp_path / "t.html").write_text(page(draw_up(state, (), None, ZONE, now=0), 86400, live=False))
    tab.goto((tmp_path / "t.html").as_uri())
    assert tab.locator("#lanes .lane").count() == 50
    tab.click(".toggle")
    assert (tab.locator("#lanes .lane").count(), tab.locator("img").count()) == (150, 0)
