"""`berth ungate`."""

from http import HTTPStatus

from extender.cli.cluster import name_cluster
from extender.kube.api.client import ApiError, Client
from extender.kube.feed import list_all
from extender.kube.kinds import SOURCES
from extender.kube.writes.pods import ungate
from extender.model.pod import Pod
from extender.report.words import counted


async def ungate_all(client: Client) -> None:
    name_cluster(client)
    source = next(each for each in SOURCES if each.model is Pod)
    pods = [pod for pod in await list_all(client, source) if isinstance(pod, Pod) and pod.parked]
    for pod in pods:
        try:
            await ungate(client, pod)
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
    print(f"Lifted the gate from {counted(len(pods), 'pod')}.")
