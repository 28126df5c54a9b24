"""`berth timeline`, in a terminal and in real Chromium."""

import json
import shlex
import shutil
import sys
from contextlib import contextmanager

import pytest
import urllib3
from playwright.sync_api import expect, sync_playwright

from e2e.harness import soon
from e2e.proxy import Proxy
from extender.model.pod import Controller
from extender.model.selectors import HOSTNAME
from extender.report import front_page
from extender.report.pages import Defaults, page
from extender.sandbox.cluster import answers
from extender.sandbox.objects import node, pod, team, window
from extender.sandbox.processes import free_port
from tests import builders

MARKUP = "</script><img src=x onerror=alert(1)>"
PHONE = {"width": 390, "height": 844}
expect.set_options(timeout=30_000)


@pytest.fixture
def tab():
    """A browser tab, with the requests and errors that come from it."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        tab = browser.new_page(timezone_id="Europe/Berlin")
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


@contextmanager
def served(cluster, kubeconfig, command=("timeline", "--serve")):
    port = free_port()
    url, words = f"http://127.0.0.1:{port}/", [*command, f"--port={port}", f"--kubeconfig={kubeconfig}"]
    cluster.box.run("timeline", sys.executable, "-m", "extender", *words).wait_until(lambda: answers(url))
    try:
        yield url
    finally:
        cluster.box.stop("timeline")


def open_snapshot(tab, folder, state, now, view=""):
    shown = Defaults(visible=None)
    reports = {name: getattr(front_page, name)(shown, state, now) for name in ("calendar", "queue", "windows")}
    (folder / "t.html").write_text(page(Defaults(), reports))
    tab.goto(f"{(folder / 't.html').as_uri()}#{view}")


def test_the_page_stands_alone_and_keeps_text_as_text(busy, tab, tmp_path):
    busy.berth("timeline", "--html", tmp_path / "t.html")
    tab.goto(address := (tmp_path / "t.html").as_uri())
    tab.hover("#lanes .ribbon.booking")
    assert "/friday" in tab.inner_text("#tip")
    width = tab.locator("#lanes .pod").bounding_box()["width"]
    tab.click("#in")
    assert tab.locator("#lanes .pod").bounding_box()["width"] == pytest.approx(2 * width, rel=0.05)
    light = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    tab.click("#theme")
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") != light
    assert MARKUP in tab.inner_text("#queue")
    assert (tab.locator("img").count(), tab.locator("#lanes .now").count(), tab.requests) == (0, 1, [address])


def test_a_researcher_books_what_the_page_offers_and_an_administrator_sees_it(busy, tab):
    busy.status(busy.create(team("vision", busy.namespace, gpus=32)))
    with served(busy, busy.box.kubeconfig) as url:
        tab.context.grant_permissions(["clipboard-read", "clipboard-write"])
        tab.goto(url)
        for name, value in {"gpus": "24", "hours": "5", "namespace": busy.namespace}.items():
            tab.fill(f"#finder [name={name}]", value)
        tab.keyboard.press("Enter")
        tab.click("#starts .command button")
        expect(tab.locator("#starts .done")).to_be_visible()
        command = tab.evaluate("navigator.clipboard.readText()")
        assert command.startswith("berth reserve my-booking --gpus 24")
        offered = json.loads(busy.berth("free", "--gpus=24", "--for=5h", "--output=json"))["options"][0]["command"]
        assert offered.replace(f" --kubeconfig {busy.box.kubeconfig}", "") == command

        tab.focus("#lanes .pod")
        tab.evaluate("getSelection().selectAllChildren(document.querySelector('#queue b'))")
        assert "is Booked" in busy.berth(*shlex.split(command)[1:])
        expect(tab.locator("#bookings")).to_contain_text("my-booking")
        expect(tab.locator("#lanes .pod")).to_be_focused()
        assert tab.evaluate("String(getSelection())") == f"{busy.namespace}/odd"

        tab.click("nav >> text=Teams")
        expect(tab.locator("#teams")).to_contain_text("8 of its limit of 32")
        assert all(request.startswith(url) for request in tab.requests)
        assert urllib3.request("GET", f"{url}chart", headers={"Host": "other.test"}).status == 403


def test_a_hung_api_server_is_told_within_ten_seconds_and_until_it_answers(cluster, tab):
    cluster.add_nodes(node("a", gpus=8))
    with Proxy(cluster.box) as proxy, served(cluster, proxy.kubeconfig) as url:
        tab.goto(url)
        expect(tab.locator("#summary")).to_contain_text("Live")
        proxy.add("GET", "", delay=3600, times=10**6)
        proxy.cut_watches("stall")
        expect(tab.locator("#warning")).to_contain_text("no answer from the API server", timeout=10_000)
        tab.click("#in")
        assert tab.inner_text("#warning").startswith("Out of date.")

        proxy.faults.clear()
        cluster.run("meanwhile", gpus=2)
        expect(tab.locator("#warning")).to_be_empty()
        assert tab.locator("#lanes .pod").count() == 1
    expect(tab.locator("#warning")).to_contain_text("no answer from Berth's server", timeout=10_000)


def test_a_trials_page_says_that_it_is_one(cluster, tab):
    with served(cluster, cluster.box.kubeconfig, ("viewer", "--trial")) as url:
        tab.goto(url)
        expect(tab.locator("#note")).to_contain_text("This is a trial")


def test_an_owners_name_is_one_word_of_a_command_and_a_false_time_stays_text(tab, tmp_path):
    name, false_time = "a'; echo $HOME", "2026-13-45T00:00:00Z"
    odd = builders.waiting(controller=Controller("Job", name, "uid"), berth={"constraints": f"k = {false_time}"})
    open_snapshot(tab, tmp_path, builders.cluster(builders.node("a"), odd), 10)
    assert false_time in tab.inner_text("#queue")
    assert shlex.split(tab.text_content("#queue code")) == ["berth", "explain", f"job/{name}", "-n", "default"]


def test_bars_that_lie_over_each_other_leave_no_green(tab, tmp_path):
    """At 3h30m the node is full, but the last booking is drawn below the second, and so over the pod."""
    terms = {"first": (2, 1, 2), "second": (2, 2, 3), "third": (4, 3, 3)}
    bookings = [
        builders.booking(name, gpus=gpus, on=["a"], start=3600 * start, duration=3600 * length)
        for name, (gpus, start, length) in terms.items()
    ]
    state = builders.cluster(builders.node("a", gpus=8), builders.pod(gpus=2, on="a"), *bookings)
    open_snapshot(tab, tmp_path, state, 1, "from=1970-01-01T00:00:01Z&span=25200")
    bare = """x => {
        const lane = document.querySelector("#lanes .lane"), box = lane.getBoundingClientRect();
        const at = gpu => document.elementFromPoint(box.x + x * box.width, box.y + (gpu + 0.5) / 8 * box.height);
        return [...Array(8).keys()].filter(gpu => at(gpu) === lane).length;
    }"""
    assert [tab.evaluate(bare, (hour + 0.5) / 7) for hour in range(7)] == [6, 4, 2, 0, 0, 2, 6]
    assert "4 GPUs" in tab.inner_text("#bookings")


def test_5000_nodes_are_grouped_and_searched(tab, tmp_path):
    nodes = [builders.node(f"n{i}", gpus=8, zone=MARKUP) for i in range(5000)]
    pods = [builders.timed(3600, name=f"on-{each.name}-0", gpus=4, on=each.name) for each in nodes]
    open_snapshot(tab, tmp_path, builders.cluster(*nodes, *pods), now=0)
    assert "20,000 of 40,000 GPUs free now" in tab.inner_text(".total")
    assert tab.locator("#lanes .group").count() == 50
    tab.click(".toggle")
    assert (tab.locator("#lanes .lane").count(), tab.locator("img").count()) == (100, 0)
    assert MARKUP in tab.inner_text(".toggle")
    tab.fill("#search", "on-n4711-")
    assert tab.locator("#lanes .node .label").all_inner_texts() == ["n4711\n8 GPUs"]


def test_the_keyboard_reaches_a_bar_and_the_address_keeps_the_view(tab, tmp_path):
    state = builders.cluster(builders.node("a", gpus=8), builders.timed(3600, name="train", gpus=4, on="a"))
    open_snapshot(tab, tmp_path, state, now=0)
    tab.focus("#in")
    for key in ("Enter", "Tab", "ArrowLeft", "ArrowRight", "Enter"):
        tab.keyboard.press(key)
    axis = tab.inner_text("#axis")
    tab.reload()
    assert tab.inner_text("#axis") == axis
    assert "until 1970-01-01 02:00:00 +01:00" in tab.inner_text("#details")
    tab.keyboard.press("Escape")
    assert tab.locator("#details").count() == 0


def test_long_names_keep_every_view_within_a_phone(tab, tmp_path):
    long = "x" * 180
    running, waiting = builders.timed(3600, name=f"{long}1", gpus=8, on=long), builders.waiting(f"{long}2", gpus=8)
    state = builders.cluster(builders.node(long, gpus=8), running, waiting, builders.window(long, on=[long], start=60))
    tab.set_viewport_size(PHONE)
    for view in ("calendar", "queue", "maintenance"):
        open_snapshot(tab, tmp_path, state, 10, f"view={view}")
        expect(tab.locator("nav [aria-current]")).to_have_text(view.title())
        assert long in tab.inner_text("main")
        assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_the_axis_names_each_date_once_across_a_clock_change(tab, tmp_path):
    friday = 1792713600  # 23 October 2026, two days before Berlin's clocks go back
    open_snapshot(tab, tmp_path, builders.cluster(builders.node("a")), friday, "span=604800")
    dates = [text for text in tab.locator("#axis b").all_inner_texts() if text]
    assert dates[:5] == ["Fri 23 Oct", "Sat 24 Oct", "Sun 25 Oct", "Mon 26 Oct", "Tue 27 Oct"]
    assert "Europe/Berlin" in tab.inner_text("#axis")


def test_zooming_keeps_the_day_in_view_and_times_keep_their_seconds(tab, tmp_path):
    start = 1792929607  # 25 October 2026, 13:00:07 in Berlin
    state = builders.cluster(builders.node("a", gpus=8), builders.booking(on=["a"], start=start, duration=60))
    open_snapshot(tab, tmp_path, state, start - 5 * 86400, "from=2026-10-25T00:00:07Z")
    left = tab.locator("#lanes .ribbon").bounding_box()["x"]
    tab.click("#in")
    assert tab.locator("#lanes .ribbon").bounding_box()["x"] == pytest.approx(left, abs=1)
    assert tab.locator("#bookings time").first.inner_text() == "2026-10-25 13:00:07 +01:00"
