"""`berth ungate`."""

from http import HTTPStatus

from extender.cli.cluster import name_cluster
from extender.kube.api.client import Client, unless
from extender.kube.feed import list_all
from extender.kube.kinds import PODS
from extender.kube.writes.pods import ungate
from extender.report.words import counted


async def ungate_all(client: Client) -> None:
    name_cluster(client)
    pods = [pod for pod in await list_all(client, PODS) if pod.parked]
    for pod in pods:
        with unless(HTTPStatus.NOT_FOUND):
            await ungate(client, pod)
    print(f"Lifted the gate from {counted(len(pods), 'pod')}.")
