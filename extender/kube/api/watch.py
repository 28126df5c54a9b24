"""List and watch one kind of object, for as long as it takes."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from typing import Generic, Protocol, TypeVar

import msgspec
from msgspec import Raw, field

from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import Source
from extender.kube.wire import Wire
from extender.model.errors import InputError

log = logging.getLogger(__name__)

_PAGE = 500
_SLICE = 0.003
"""The longest that a watch keeps the event loop to itself."""
_STALL_MARGIN = 5
_LOOK_AGAIN = 10
"""How often to look for an optional kind that is not installed."""
_LONGEST_BACK_OFF = 3.0


class Keyed(Protocol):
    @property
    def key(self) -> str: ...


T = TypeVar("T", bound=Keyed)


class _Marks(Wire):
    resource_version: str = ""
    next_page: str = field(name="continue", default="")


class _Page(Wire):
    metadata: _Marks
    items: list[Raw] | None = None


class _Change(Wire):
    type: str
    object: Raw


class _Stamp(Wire):
    """Any object's version, or a Status's complaint."""

    metadata: _Marks
    code: int = 0
    message: str = ""


class _Identity(Wire):
    uid: str = ""
    namespace: str = ""
    name: str = ""


class _Named(Wire):
    metadata: _Identity


_decode_change = msgspec.json.Decoder(_Change).decode
_decode_stamp = msgspec.json.Decoder(_Stamp).decode
_GARBLED = (msgspec.DecodeError, UnicodeDecodeError)


class Watch(Generic[T]):
    """Calls `seen` for each version of each object, and `gone` for each that goes, even during a gap."""

    def __init__(self, client: Client, source: Source[T], seen: Callable[[T], None], gone: Callable[[str], None]):
        self.source = source
        self.synced = asyncio.Event()
        self.heard = time.monotonic()
        """When the API server last showed that this watch is alive."""
        self._client = client
        self._seen = seen
        self._gone = gone
        self._decode = msgspec.json.Decoder(source.wire).decode
        self._listings = 0
        self._keys: dict[str, int] = {}
        """For each object, during or after which listing it was last seen."""
        self._version = ""
        self._yield_at = 0.0
        self._has_warned = False
        self._is_absent = False

    async def run(self) -> None:
        self._version, failures = "", 0
        while True:
            try:
                if not self._version:
                    await self.list()
                if self._version:
                    await self._follow()
                else:
                    await asyncio.sleep(min(_LOOK_AGAIN, self._client.watch_seconds))
                failures = 0
            except ApiError as error:
                if error.status in (HTTPStatus.GONE, HTTPStatus.NOT_FOUND):
                    self._version = ""
                if failures == 2:
                    log.warning("cannot watch %s, and will keep trying: %s", self.source.plural, error)
                await asyncio.sleep(min(0.05 * 2 ** min(failures, 10), _LONGEST_BACK_OFF))
                failures += 1

    async def list(self) -> None:
        if not self.source.optional:
            self.synced.clear()
        self._version = ""
        self._listings += 1
        page = await self._page("")
        while token := page.metadata.next_page:
            page = await self._deliver_and_fetch(page, token)
        await self._deliver_all(page)
        for key in [key for key, listing in self._keys.items() if listing != self._listings]:
            del self._keys[key]
            self._gone(key)
            await self._share_the_loop()
        self._version = page.metadata.resource_version
        self.synced.set()

    async def _deliver_and_fetch(self, page: _Page, token: str) -> _Page:
        """The API server makes the next page while this one is read."""
        following = asyncio.create_task(self._page(token))
        try:
            await self._deliver_all(page)
            return await following
        finally:
            following.cancel()

    async def _deliver_all(self, page: _Page) -> None:
        self.heard = time.monotonic()
        for item in page.items or ():
            self._deliver(item)
            await self._share_the_loop()

    async def _page(self, token: str) -> _Page:
        params = {**self.source.params, "limit": str(_PAGE), "continue": token}
        seconds = self._client.watch_seconds + _STALL_MARGIN if self._is_absent else 60
        try:
            body = await self._client.send("GET", self.source.path, params=params, seconds=seconds)
        except ApiError as error:
            self._is_absent = self.source.optional and error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN)
            if self._is_absent:
                self._warn_if_forbidden(error)
                return _Page(metadata=_Marks())
            if error.status == HTTPStatus.NOT_FOUND:
                raise ApiError(error.status, f"the cluster has no {self.source.plural}; install Berth's CRDs") from None
            raise
        self._has_warned = self._is_absent = False
        with suppress(*_GARBLED):
            page = msgspec.json.decode(body, type=_Page)
            if page.metadata.resource_version:  # a Status would otherwise pass for an empty list
                return page
        raise ApiError(0, f"the API server's answer is not a list of {self.source.plural}")

    def _warn_if_forbidden(self, error: ApiError) -> None:
        if error.status == HTTPStatus.FORBIDDEN and self.source.if_forbidden and not self._has_warned:
            log.warning("may not list %s, so %s; upgrade Berth's roles", self.source.name, self.source.if_forbidden)
            self._has_warned = True

    async def _follow(self) -> None:
        params = {
            **self.source.params,
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version,
            "timeoutSeconds": str(self._client.watch_seconds),
        }
        seconds = self._client.watch_seconds + _STALL_MARGIN
        async with self._client.open("GET", self.source.path, params=params, seconds=seconds) as response:
            if response.content_type != "application/json":
                raise ApiError(0, f"the answer is {response.content_type}, not JSON; is a proxy in the way?")
            rest = b""
            async for chunk in response.content.iter_any():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    self._take(line)
                    await self._share_the_loop()
        if rest:
            raise ApiError(0, "the watch ended in the middle of a line")
        self.heard = time.monotonic()

    def _take(self, line: bytes) -> None:
        try:
            change = _decode_change(line)
            stamp = _decode_stamp(change.object)
        except _GARBLED as error:
            # Watching on from the last version could meet the same line for ever.
            raise ApiError(HTTPStatus.GONE, f"a line of the watch is garbled: {error}") from None
        if change.type == "ERROR":
            # 504 says that our version is ahead of the server's, as after a restore. Only a new list mends that.
            raise ApiError(HTTPStatus.GONE if stamp.code == HTTPStatus.GATEWAY_TIMEOUT else stamp.code, stamp.message)
        if change.type != "BOOKMARK":
            self._deliver(change.object, deleted=change.type == "DELETED")
        self._version = stamp.metadata.resource_version
        self.heard = time.monotonic()

    def _deliver(self, raw: Raw, *, deleted: bool = False) -> None:
        try:
            value = self.source.read(self._decode(raw))
        except (*_GARBLED, InputError) as error:
            log.error("skipped a %s that cannot be read: %s", self.source.kind, error)
            if deleted:
                self._forget_unreadable(raw)
            return
        if deleted:
            self._keys.pop(value.key, None)
            self._gone(value.key)
        else:
            self._keys[value.key] = self._listings
            self._seen(value)

    def _forget_unreadable(self, raw: Raw) -> None:
        """Its last good version must go. Each kind's key is its uid, or else its name within any namespace."""
        with suppress(*_GARBLED):
            named = msgspec.json.decode(raw, type=_Named).metadata
            for key in self._keys.keys() & {named.uid, f"{named.namespace}/{named.name}".removeprefix("/")}:
                del self._keys[key]
                self._gone(key)

    async def _share_the_loop(self) -> None:
        if time.monotonic() > self._yield_at:
            await asyncio.sleep(0)
            self._yield_at = time.monotonic() + _SLICE
