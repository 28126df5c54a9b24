"""kopf, in a thread and event loop of its own: it takes over the signals and tasks of any loop it is given."""

import asyncio
import logging
import threading
from typing import Any

import aiohttp
import kopf

from extender.kube.api.access import Access, Login
from extender.kube.kinds import GROUP, POLICIES, RESERVATIONS, VERSION, WINDOWS
from extender.operator.announcements import announce_reservation, announce_window
from extender.operator.policies import validate_policy

log = logging.getLogger(__name__)

_LOOK_EVERY = 0.1
_RESTART_AFTER = 1
_GIVE_UP_AFTER = 60
"""Seconds without a running kopf. A thread cannot be killed, so then the process must end."""


async def run_kopf(access: Access) -> None:
    """Run until cancelled. It asks for no planning pass: the feed sees the same changes, and does."""
    stop, alive = threading.Event(), threading.Event()
    registry = _registry(access)

    def run() -> None:
        while not stop.is_set():
            try:
                asyncio.run(_operate(registry, stop, alive))
            except Exception:
                log.exception("kopf has failed")
            if not stop.wait(_RESTART_AFTER):
                log.warning("kopf has stopped, and is being started again")

    threading.Thread(target=run, name="kopf", daemon=True).start()
    try:
        await _until_silent(alive)
        raise RuntimeError(f"kopf has not run for {_GIVE_UP_AFTER} s")
    finally:
        stop.set()


async def _until_silent(alive: threading.Event) -> None:
    """It counts its own looks, since a clock would also count the time for which the whole process was frozen."""
    silent = 0
    while silent < _GIVE_UP_AFTER:
        alive.clear()
        await asyncio.sleep(1)
        silent = 0 if alive.is_set() else silent + 1


async def _operate(registry: kopf.OperatorRegistry, stop: threading.Event, alive: threading.Event) -> None:
    """Run kopf until `stop` is set or one of its lasting tasks ends.

    kopf's own shutdown can wait for ever on a login that it has cancelled. Its `stop_flag` is no use either: the
    thread that waits on that keeps the loop from closing.
    """
    # With no identity kopf asks for the user's name, and the image's user has none.
    identity: Any = "berth"
    memo = kopf.Memo()
    roots = await kopf.spawn_tasks(
        registry=registry, settings=_settings(), clusterwide=True, standalone=True, identity=identity, memo=memo
    )
    # kopf does not return the task that logs in.
    lasting = [*roots, *(task for task in asyncio.all_tasks() if task.get_name() == "credentials retriever")]
    while not stop.is_set() and not any(task.done() for task in lasting):
        alive.set()
        await asyncio.sleep(_LOOK_EVERY)
    # Cancelling once is not enough: a watcher may take that for a lost connection, and wait to be logged in again.
    while left := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in left:
            task.cancel()
        await asyncio.wait(left, timeout=_LOOK_EVERY)
    if "session" in memo:
        await memo["session"].close()


def _registry(access: Access) -> kopf.OperatorRegistry:
    """Event handlers only: the other kinds would put annotations or finalizers on the objects."""
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry, backoff=_RESTART_AFTER)
    async def log_in(memo: kopf.Memo, **_: Any) -> kopf.AiohttpSession:
        if "session" in memo:
            await asyncio.sleep(_RESTART_AFTER)  # kopf logs in again at once after each 401
        login = await access.load()
        memo["session"] = _session(login)
        return kopf.AiohttpSession(server=login.server, aiohttp_session=memo["session"])

    @kopf.on.event(GROUP, VERSION, POLICIES.plural, registry=registry)
    async def on_policy(event: kopf.RawEvent, body: kopf.Body, patch: kopf.Patch, **_: Any) -> None:
        if event["type"] != "DELETED":
            validate_policy(body, patch)

    @kopf.on.event(GROUP, VERSION, RESERVATIONS.plural, registry=registry)
    async def on_reservation(event: kopf.RawEvent, body: kopf.Body, memo: kopf.Memo, **_: Any) -> None:
        announce_reservation(event, body, memo)

    @kopf.on.event(GROUP, VERSION, WINDOWS.plural, registry=registry)
    async def on_window(event: kopf.RawEvent, body: kopf.Body, memo: kopf.Memo, **_: Any) -> None:
        announce_window(event, body, memo)

    return registry


def _session(login: Login) -> aiohttp.ClientSession:
    """kopf's own session knows nothing of `as` or `tls-server-name`."""

    async def sign(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        request.headers.extend(await login.headers())  # aiohttp would show a session's own headers to the proxy
        request.server_hostname = login.server_name
        return await send(request)

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, ssl=login.tls),
        proxy=login.proxy,
        middlewares=[sign],
    )


def _settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True
    settings.process.ultimate_exiting_timeout = None
    settings.posting.reporting_component = "berth"
    settings.posting.event_name_prefix = "berth-"
    settings.watching.server_timeout = 20
    settings.watching.client_timeout = 25
    settings.networking.request_timeout = 20
    return settings
