"""A stand-in for every node's kubelet. It runs nothing: it reports pods as starting, running, finished and gone."""

import asyncio
import random
import re
import sys
import time
from contextlib import suppress

from msgspec import Struct, field

from extender.kube.api.access import Access
from extender.kube.api.client import Client, connect
from extender.kube.api.resource import Source, collection_path
from extender.kube.api.watch import Watch
from extender.kube.wire import Metadata, Wire, read_time
from extender.model.errors import InputError
from extender.model.times import format_time, parse_duration
from extender.sandbox.node_faults import NodeFaults, write

RUN_FOR = "sandbox.berth.dev/run-for"
START_AFTER = "sandbox.berth.dev/start-after"
EXIT_AFTER = "sandbox.berth.dev/exit-after"
_JOB_SECONDS = 2
_STARTS = (0.1, 1.0)
_EXITS = (0.5, 4.0)
"""The ranges from which a seeded stand-in draws. An exit is cut short when the grace period ends."""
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
    deletion_grace_period_seconds: int = 0


class _Pod(Wire):
    metadata: _Metadata
    spec: _Spec
    status: _Status

    @property
    def key(self) -> str:
        return self.metadata.uid


class _Life(Struct):
    task: asyncio.Task[None]
    stage: tuple[str | None, str]
    """The deletion time or else the phase that the task began with."""


class Kubelet:
    """With no seed, pods start and exit at once."""

    def __init__(self, client: Client, seed: str | None) -> None:
        self._client, self._seed = client, seed
        self._faults = NodeFaults(client)
        self._lives: dict[str, _Life] = {}

    async def run(self) -> None:
        bound = {"fieldSelector": "spec.nodeName!="}
        source = Source("v1", "Pod", "pods", _Pod, lambda pod: pod, _Pod, params=bound)
        await asyncio.gather(self._faults.run(), Watch(self._client, source, self._seen, self._gone).run())

    def _seen(self, pod: _Pod) -> None:
        deletion = pod.metadata.deletion_timestamp
        stage, life = (deletion, "" if deletion else pod.status.phase), self._lives.get(pod.key)
        if life is None or life.stage != stage or stage[1] == "Pending":
            self._gone(pod.key)
            self._lives[pod.key] = _Life(asyncio.create_task((self._end if deletion else self._live)(pod)), stage)

    def _gone(self, uid: str) -> None:
        if life := self._lives.pop(uid, None):
            life.task.cancel()

    async def _live(self, pod: _Pod) -> None:
        if pod.status.phase == "Pending":
            await self._start(pod)
        elif pod.status.phase == "Running":
            runs, delay = _run_time(pod), self._delay(pod, START_AFTER, _STARTS)
            # The deadline counts from the start time, and so includes the pulling of the image.
            ends = [(None if runs is None else delay + runs, "Succeeded"), (pod.spec.active_deadline_seconds, "Failed")]
            if known := [(seconds, phase) for seconds, phase in ends if seconds is not None]:
                seconds, phase = min(known)
                started = read_time(pod.status.start_time) or time.time()
                await asyncio.sleep(started + seconds - time.time())
                await self._report(pod, phase)

    async def _start(self, pod: _Pod) -> None:
        """As a real kubelet, it admits the pod and sets its start time before the image is pulled."""
        delay, now = self._delay(pod, START_AFTER, _STARTS), format_time(int(time.time()))
        if pod.status.start_time:
            await asyncio.sleep(delay)
            await self._report(pod, "Running")
        elif self._faults.rejects_pods(pod.spec.node_name):
            message = "Pod was rejected: Allocate failed due to no healthy devices present, which is unexpected"
            await self._report(pod, "Failed", startTime=now, reason="UnexpectedAdmissionError", message=message)
        else:
            await self._report(pod, "Pending" if delay else "Running", startTime=now)

    async def _end(self, pod: _Pod) -> None:
        if pod.status.phase not in ("Succeeded", "Failed"):
            delay = self._delay(pod, EXIT_AFTER, _EXITS)
            is_stated = _stated(pod, EXIT_AFTER) is not None
            await asyncio.sleep(delay if is_stated else min(delay, pod.metadata.deletion_grace_period_seconds))
            # A container that traps SIGTERM may well exit with 0.
            exits_cleanly = self._seed and pod.spec.restart_policy == "Always"
            await self._report(pod, "Succeeded" if exits_cleanly else "Failed")
        await write(self._client, "DELETE", _path(pod), {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.key}})

    def _delay(self, pod: _Pod, annotation: str, bounds: tuple[float, float]) -> float:
        if (stated := _stated(pod, annotation)) is not None:
            return stated
        return random.Random(f"{self._seed}/{annotation}/{pod.metadata.name}").uniform(*bounds) if self._seed else 0

    async def _report(self, pod: _Pod, phase: str, **more: str) -> None:
        since = format_time(int(time.time()))
        ready = {"type": "Ready", "status": str(phase == "Running"), "lastTransitionTime": since}
        status = {"phase": phase, "conditions": [ready], **more}
        # Someone may have finished the pod by hand. After a conflict, the watch shows it again.
        version = {"resourceVersion": pod.metadata.resource_version} if phase in ("Pending", "Running") else {}
        patch = {"metadata": {"uid": pod.key, **version}, "status": status}
        await write(self._client, "PATCH", f"{_path(pod)}/status", patch)


def _path(pod: _Pod) -> str:
    return f"{collection_path('v1', 'pods', pod.metadata.namespace)}/{pod.metadata.name}"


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


async def _main(kubeconfig: str, seed: str | None = None) -> None:
    async with connect(Access(kubeconfig)) as client:
        await Kubelet(client, seed).run()


if __name__ == "__main__":
    asyncio.run(_main(*sys.argv[1:]))
