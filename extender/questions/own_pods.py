"""The pods of one namespace, as the caller has read them with her own rights.

The viewer cannot tell who asks. So it tells details only of the pods that are sent to it, and for that answer forgets
the rest of their namespace. One who names another team's namespace gets back only what she has sent.
"""

from dataclasses import replace
from typing import NamedTuple
from urllib.parse import quote

from msgspec import Struct

from extender.kube.api.client import Client
from extender.kube.api.resource import Source
from extender.kube.decode.pod_wire import WirePod
from extender.kube.feed import list_all
from extender.kube.kinds import PODS
from extender.model.events import Deleted, Upserted
from extender.model.pod import Pod
from extender.report.sight import Visible
from extender.state.cluster import State

_UNFINISHED = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}


class OwnPods(Struct):
    namespace: str
    pods: list[WirePod]

    @property
    def visible(self) -> Visible:
        return frozenset({self.namespace})

    def put_into(self, state: State) -> State:
        """A fork in which the namespace has just these pods."""
        sent = {pod.uid: pod for pod in map(PODS.read, self.pods) if pod.namespace == self.namespace}
        fork = state.fork()
        for pod in state.pods.values():
            if pod.namespace == self.namespace and pod.uid not in sent:
                fork.apply(Deleted(Pod, pod.uid))
        for pod in sent.values():
            fork.apply(Upserted(pod))
        return fork


class _Listed(NamedTuple):
    key: str
    wire: WirePod


async def read_own_pods(client: Client, namespace: str) -> OwnPods:
    source = Source("v1", "Pod", "pods", WirePod, lambda wire: _Listed(PODS.read(wire).uid, wire), _Listed)
    listed = await list_all(client, replace(source, namespace=quote(namespace, safe=""), params=_UNFINISHED))
    return OwnPods(namespace, [each.wire for each in listed])
