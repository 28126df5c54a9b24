"""The admission webhook that hands new pods to Berth. Its configuration selects the namespaces."""

import base64
from functools import partial
from http import HTTPStatus

import msgspec
from aiohttp import web
from msgspec import field

from extender.kube.wire import Wire
from extender.model.names import GATE, SCHEDULER_NAME

_ADOPT = {"op": "add", "path": "/spec/schedulerName", "value": SCHEDULER_NAME}
_GATE = {"op": "add", "path": "/spec/schedulingGates", "value": [{"name": GATE}]}
_STOCK = "default-scheduler"


class _Spec(Wire):
    scheduler_name: str = _STOCK
    node_name: str = ""
    scheduling_gates: list[msgspec.Raw] | None = None


class _Pod(Wire):
    spec: _Spec = field(default_factory=_Spec)


class _Request(Wire):
    uid: str
    object: _Pod
    namespace: str = ""


class _Review(Wire):
    request: _Request


def adopt_app() -> web.Application:
    app = web.Application(client_max_size=8 << 20)
    app.router.add_post("/adopt", partial(_adopt, with_gate=False))
    app.router.add_post("/adopt-and-gate", partial(_adopt, with_gate=True))
    return app


async def _adopt(http: web.Request, *, with_gate: bool) -> web.Response:
    try:
        request = msgspec.json.decode(await http.read(), type=_Review).request
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        return web.Response(text=f"malformed request: {error}", status=HTTPStatus.BAD_REQUEST)
    response: dict[str, object] = {"uid": request.uid, "allowed": True}
    if request.namespace != "kube-system" and (patch := _patch(request.object.spec, with_gate=with_gate)):
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(msgspec.json.encode(patch)).decode()}
    return web.json_response({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})


def _patch(spec: _Spec, *, with_gate: bool) -> list[object]:
    """A pod that another tool gates is in that tool's queue, and gets no second gate."""
    if spec.node_name or spec.scheduler_name not in (_STOCK, SCHEDULER_NAME):
        return []
    patch: list[object] = [_ADOPT] if spec.scheduler_name == _STOCK else []
    return [*patch, _GATE] if with_gate and not spec.scheduling_gates else patch
