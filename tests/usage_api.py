"""An API server in memory that keeps UsageRecords, and what `berth usage` would read from it."""

import asyncio
import json
from itertools import count

from extender.kube.api.client import ApiError
from extender.kube.usage_store import UsageStore
from extender.model.resources import GPU
from extender.report.usage import totals_until, usage_rows
from extender.state.cluster import State


class Api:
    def __init__(self):
        self.records, self.writes, self.versions = {}, [], count()
        self.writes_left = float("inf")

    async def send(self, method, path, body=None, **_):
        name = body["metadata"]["name"] if body else path.partition("usagerecords/")[2]
        if not name:
            return json.dumps({"items": list(self.records.values())})
        old = self.records.get(name)
        if method != "POST" and not old:
            raise ApiError(404, "not found")
        if method == "GET":
            return json.dumps(old)
        if body and old and body["metadata"].get("resourceVersion") != old["metadata"]["resourceVersion"]:
            raise ApiError(409, "conflict")
        if self.writes_left < 1:
            raise ApiError(0, "no answer")
        self.writes_left -= 1
        self.writes.append(name)
        if method == "DELETE":
            return json.dumps(self.records.pop(name))
        self.records[name] = body | {"metadata": {"name": name, "resourceVersion": str(next(self.versions))}}
        return json.dumps(self.records[name])


def gpu_seconds(api, now, state: State | None = None, since=0, until=2**40):
    """Used, booked and idle, by team and namespace."""

    async def read():
        store = UsageStore(api)
        return totals_until(now, await store.read_latest(), state) + await store.read_earlier(since, until)

    return {
        (row.team, row.namespace): tuple(
            round(3600 * each) for each in (row.used_hours, row.booked_hours, row.idle_hours)
        )
        for row in usage_rows(asyncio.run(read()), since, until, by_namespace=True)
        if row.resource == GPU
    }
