"""Usage on the API server: a few UsageRecords for each day, and a few for the decayed usage."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Iterable
from http import HTTPStatus
from itertools import count

import msgspec

from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import collection_path
from extender.kube.decode.usage import Line, RecordName, UsageRecord, read_record, read_record_name, record_spec
from extender.kube.kinds import API_VERSION, USAGE_RECORDS
from extender.model.usage import DailyTotal, DecayedUsage, StoredUsage, first_day_kept

LINES_PER_RECORD = 500
"""With the longest names that is under 500 kB."""
_PATH = collection_path(API_VERSION, USAGE_RECORDS)
_ONLY_NAMES = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
_READ_AT_ONCE = 16


class OvertakenError(Exception):
    """Someone else has written or deleted a record since it was read."""


class UsageStore:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._names: set[RecordName] = set()
        self._open: dict[RecordName, UsageRecord] = {}
        """Those that may be written again, as they are stored."""

    @property
    def written(self) -> int:
        """When it was last written, by any replica."""
        return max((record.written for record in self._open.values()), default=0)

    async def read_latest(self) -> StoredUsage:
        """Two days, since a crash may have left the last one half written."""
        listed = await self._unless_gone("GET", _PATH, headers=_ONLY_NAMES)
        if listed is None:
            raise ApiError(HTTPStatus.NOT_FOUND, f"the cluster has no {USAGE_RECORDS}; install or upgrade Berth's CRDs")
        items = msgspec.json.decode(listed)["items"] or ()
        self._names = set(filter(None, (read_record_name(each["metadata"]["name"]) for each in items)))
        days = sorted({name.day for name in self._names if name.day is not None})[-2:]
        self._open = await self._read(name for name in self._names if name.day in (None, *days))
        lines = _lines(self._open)
        return StoredUsage(
            totals=tuple(line for line in lines if isinstance(line, DailyTotal)),
            decayed=tuple(line for line in lines if isinstance(line, DecayedUsage)),
        )

    async def read_earlier(self, since: int, until: int) -> list[DailyTotal]:
        """Of the days that `read_latest` left."""
        names = (name for name in self._names - self._open.keys() if name.day is not None and since <= name.day < until)
        return [line for line in _lines(await self._read(names)) if isinstance(line, DailyTotal)]

    async def write(self, usage: StoredUsage, now: int) -> None:
        """Only what has changed, and the oldest day first, so that a restart can go on from wherever this stops."""
        days: defaultdict[int, list[Line]] = defaultdict(list)
        for total in usage.totals:
            days[total.day].append(total)
        self._open = {name: record for name, record in self._open.items() if name.day is None or name.day in days}
        for day in sorted(days):
            if day >= first_day_kept(now):
                await self._write_pages(day, days[day], now)
        await self._write_pages(None, usage.decayed, now)
        for name in [name for name in self._names if name.day is not None and name.day < first_day_kept(now)]:
            await self._delete(name)

    async def _read(self, names: Iterable[RecordName]) -> dict[RecordName, UsageRecord]:
        turns, found = asyncio.Semaphore(_READ_AT_ONCE), {}

        async def read(name: RecordName) -> None:
            async with turns:
                if body := await self._unless_gone("GET", f"{_PATH}/{name}"):
                    found[name] = read_record(name, body)

        await asyncio.gather(*map(read, names))
        return found

    async def _write_pages(self, day: int | None, lines: Iterable[Line], now: int) -> None:
        """A line stays on its page, so that no crash between two writes can drop it or double it."""
        unplaced = {_key(line): line for line in lines}
        pages = {
            name: [unplaced.pop(_key(line)) for line in record.lines if _key(line) in unplaced]
            for name, record in self._open.items()
            if name.day == day
        }
        new, numbers = list(unplaced.values()), count()
        while new:
            page = pages.setdefault(RecordName(day, next(numbers)), [])
            room = LINES_PER_RECORD - len(page)
            page += new[:room]
            del new[:room]
        for name in sorted(pages, key=lambda name: name.page):
            if name not in self._open or self._open[name].lines != tuple(pages[name]):
                await self._put(name, tuple(pages[name]), now)

    async def _put(self, name: RecordName, lines: tuple[Line, ...], now: int) -> None:
        metadata, method, path = {"name": str(name)}, "POST", _PATH
        if old := self._open.get(name):
            metadata["resourceVersion"] = old.version
            method, path = "PUT", f"{_PATH}/{name}"
        spec = record_spec(name, lines, now)
        manifest = {"apiVersion": API_VERSION, "kind": "UsageRecord", "metadata": metadata, "spec": spec}
        try:
            reply = await self._client.send(method, path, manifest)
        except ApiError as error:
            if error.status in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                raise OvertakenError(f"UsageRecord {name} is not as it was read") from None
            raise
        self._names.add(name)
        self._open[name] = UsageRecord(lines, now, msgspec.json.decode(reply)["metadata"]["resourceVersion"])

    async def _delete(self, name: RecordName) -> None:
        await self._unless_gone("DELETE", f"{_PATH}/{name}")
        self._names.discard(name)

    async def _unless_gone(self, method: str, path: str, headers: dict[str, str] | None = None) -> bytes | None:
        try:
            return await self._client.send(method, path, headers=headers)
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
        return None


def _lines(records: dict[RecordName, UsageRecord]) -> list[Line]:
    return [line for record in records.values() for line in record.lines]


def _key(line: Line) -> Hashable:
    if isinstance(line, DailyTotal):
        return line.key
    return line.namespace or (line.team,)
