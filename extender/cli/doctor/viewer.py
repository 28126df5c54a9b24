"""The check of the viewer, where one is installed."""

from http import HTTPStatus

from extender.cli.doctor.finding import Finding, Level
from extender.kube.api.client import Client, unless
from extender.kube.api.resource import collection_path
from extender.kube.wire import Manifest
from extender.model.names import VIEWER_POD


async def find_viewer(client: Client, home: str) -> Manifest | None:
    with unless(HTTPStatus.NOT_FOUND), unless(HTTPStatus.FORBIDDEN):
        return dict(await client.get(f"{collection_path('apps/v1', 'statefulsets', home)}/berth-viewer"))
    return None


def is_trial(viewer: Manifest) -> bool:
    return "--trial" in viewer["spec"]["template"]["spec"]["containers"][0].get("command", ())


def check_viewer(viewer: Manifest) -> Finding:
    if not viewer.get("status", {}).get("readyReplicas"):
        advice = f"Describe that pod, and read `kubectl -n {viewer['metadata']['namespace']} logs {VIEWER_POD}`."
        return Finding("viewer", Level.ERROR, f"{VIEWER_POD} is not Ready.", advice)
    trial = " This is a trial, so nothing else of Berth runs." if is_trial(viewer) else ""
    return Finding("viewer", Level.OK, f"{VIEWER_POD} is Ready.{trial}")
