"""What to say of a pod or a Job of which nothing waits or runs. It is asked with the caller's own rights."""

import time
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import collection_path
from extender.kube.wire import Manifest
from extender.model.errors import InputError, quoted
from extender.model.times import format_time
from extender.questions.explaining import ExplainRequest
from extender.report.explain import Report
from extender.report.owners import split_target
from extender.report.words import sentence


async def report_on_absent(client: Client, request: ExplainRequest) -> Report:
    namespace, (kind, name) = request.namespace, split_target(request.target)
    report = Report(pod=f"{namespace}/{name}", now=format_time(int(time.time())), pods=0)
    if kind in ("", "pod", "pods", namespace) and (pod := await _find(client, "v1", "pods", namespace, name)):
        report.workload, report.node, report.pods = f"pod/{name}", pod["spec"].get("nodeName", ""), 1
        report.reason = f"It no longer waits or runs: its phase is {pod['status'].get('phase')}."
    elif kind in ("", "job", "jobs") and (job := await _find(client, "batch/v1", "jobs", namespace, name)):
        report.workload, report.reason = f"job/{name}", await _why_no_pods(client, job)
    else:
        hint = f"; write it like {name}/{request.node}" if request.node and not kind else ""
        hint = hint if name in ("pod", "job", "deployment", "statefulset") else "; berth queue lists what does"
        raise InputError(f"{quoted(request.target)} was not found waiting or running in namespace {namespace}{hint}")
    report.absent = True
    return report


async def _why_no_pods(client: Client, job: Manifest) -> str:
    conditions = {each["type"]: each for each in job["status"].get("conditions", ()) if each["status"] == "True"}
    if "Complete" in conditions:
        return "It has completed."
    if "Failed" in conditions:
        return sentence(f"It has failed: {conditions['Failed'].get('message', 'no reason is given')}")
    if job["spec"].get("suspend"):
        return "It is suspended, so it makes no pods. Kueue does that until it admits a Job."
    meta = job["metadata"]
    selector = f"involvedObject.uid={meta['uid']},reason=FailedCreate"
    events = await _get(client, collection_path("v1", "events", meta["namespace"]), fieldSelector=selector)
    if events and events["items"]:
        return sentence(f"Kubernetes refuses to create its pods. {events['items'][-1]['message']}")
    return f"It has no pods at present; kubectl describe job {meta['name']} may say why."


async def _find(client: Client, version: str, plural: str, namespace: str, name: str) -> Any:
    return name and await _get(client, f"{collection_path(version, plural, namespace)}/{quote(name, safe='')}")


async def _get(client: Client, path: str, **params: str) -> Any:
    """None if there is no such thing, or the caller may not read it."""
    try:
        return await client.get(path, **params)
    except ApiError as error:
        if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.FORBIDDEN):
            raise
    return None
