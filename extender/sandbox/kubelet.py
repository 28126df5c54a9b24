"""A stand-in for every node's kubelet. It runs nothing: it reports pods as running, finished and gone."""

import asyncio
import re
import sys
import time
from contextlib import suppress
from typing import Any

from msgspec import Struct, field

from extender.kube.client import Access, ApiError, Client, connect
from extender.kube.sources import Source, collection_path
from extender.kube.watch import Watch
from extender.kube.wire import Metadata, Wire, read_time
from extender.model.errors import InputError
from extender.model.times import format_time, parse_duration

RUN_FOR = "sandbox.berth.dev/run-for"
EXIT_AFTER = "sandbox.berth.dev/exit-after"
_JOB_SECONDS = 2
_SLEEP = re.compile(r"\bsleep (\d{1,9})\b")


class _Container(Wire):
    command: list[str] = field(default_factory=list)
    args: list[str] = field(default_factory=list)


class _Spec(Wire):
    node_name: str = ""
    restart_policy: str = "Always"
    active_deadline_seconds: int | None = None
    containers: list[_Container] = field(default_factory=list)


class _Status(Wire):
    phase: str = ""
    start_time: str | None = None


class _Metadata(Metadata):
    resource_version: str = ""


class _Pod(Wire):
    metadata: _Metadata
    spec: _Spec
    status: _Status

    @property
    def key(self) -> str:
        return self.metadata.uid


class _Life(Struct):
    task: asyncio.Task[None]
    terminating: bool


class Kubelet:
    def __init__(self, client: Client, real_nodes: list[str]) -> None:
        self._others = ",".join(f"spec.nodeName!={name}" for name in ["", *real_nodes])
        self._client = client
        self._lives: dict[str, _Life] = {}

    async def run(self) -> None:
        bound = {"fieldSelector": self._others}
        source = Source("v1", "Pod", "pods", _Pod, lambda pod: pod, _Pod, params=bound)
        await Watch(self._client, source, self._seen, self._gone).run()

    def _seen(self, pod: _Pod) -> None:
        terminating = pod.metadata.deletion_timestamp is not None
        life = self._lives.get(pod.key)
        if life is None or life.terminating != terminating or (not terminating and pod.status.phase != "Running"):
            self._gone(pod.key)
            self._lives[pod.key] = _Life(
                asyncio.create_task((self._end if terminating else self._live)(pod)), terminating
            )

    def _gone(self, uid: str) -> None:
        if life := self._lives.pop(uid, None):
            life.task.cancel()

    async def _live(self, pod: _Pod) -> None:
        if pod.status.phase in ("Succeeded", "Failed"):
            return
        started = read_time(pod.status.start_time) or time.time()
        if pod.status.phase != "Running":
            await self._report(pod, "Running", startTime=format_time(int(started)))
        ends = [(_run_time(pod), "Succeeded"), (pod.spec.active_deadline_seconds, "Failed")]
        if known := [(seconds, phase) for seconds, phase in ends if seconds is not None]:
            seconds, phase = min(known)
            await asyncio.sleep(started + seconds - time.time())
            await self._report(pod, phase)

    async def _end(self, pod: _Pod) -> None:
        await asyncio.sleep(_stated(pod, EXIT_AFTER) or 0)
        if pod.status.phase not in ("Succeeded", "Failed"):
            await self._report(pod, "Failed")
        await self._write(pod, "DELETE", "", {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.key}})

    async def _report(self, pod: _Pod, phase: str, **more: str) -> None:
        since = format_time(int(time.time()))
        ready = {"type": "Ready", "status": str(phase == "Running"), "lastTransitionTime": since}
        status = {"phase": phase, "conditions": [ready], **more}
        # Someone may have finished the pod by hand. After a conflict, the watch shows it again.
        version = {"resourceVersion": pod.metadata.resource_version} if phase == "Running" else {}
        await self._write(pod, "PATCH", "/status", {"metadata": {"uid": pod.key, **version}, "status": status})

    async def _write(self, pod: _Pod, method: str, subresource: str, body: dict[str, Any]) -> None:
        path = f"{collection_path('v1', 'pods', pod.metadata.namespace)}/{pod.metadata.name}{subresource}"
        headers = {"Content-Type": "application/strategic-merge-patch+json"} if method == "PATCH" else {}
        while True:
            try:
                await self._client.send(method, path, body, headers=headers)
            except ApiError as error:
                if error.is_passing:
                    await asyncio.sleep(0.5)
                    continue
            return


def _run_time(pod: _Pod) -> int | None:
    if (stated := _stated(pod, RUN_FOR)) is not None:
        return stated
    if pod.spec.restart_policy == "Always":
        return None
    words = " ".join(word for container in pod.spec.containers for word in container.command + container.args)
    if sleep := _SLEEP.search(words):
        return int(sleep[1])
    return _JOB_SECONDS if any(owner.kind == "Job" for owner in pod.metadata.owner_references or ()) else None


def _stated(pod: _Pod, key: str) -> int | None:
    with suppress(KeyError, InputError):
        return parse_duration((pod.metadata.annotations or {})[key], allow_zero=True)
    return None


async def _main(kubeconfig: str, *real_nodes: str) -> None:
    async with connect(Access(kubeconfig)) as client:
        await Kubelet(client, list(real_nodes)).run()


if __name__ == "__main__":
    asyncio.run(_main(*sys.argv[1:]))
