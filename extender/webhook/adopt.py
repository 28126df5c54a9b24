"""The admission webhook that hands new pods to Berth. Its configuration selects the namespaces."""

import base64
from http import HTTPStatus

import msgspec
from aiohttp import web
from msgspec import field

from extender.kube.wire import Wire
from extender.model.names import SCHEDULER_NAME

_PATCH = [{"op": "add", "path": "/spec/schedulerName", "value": SCHEDULER_NAME}]


class _Spec(Wire):
    scheduler_name: str = "default-scheduler"
    node_name: str = ""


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
    app.router.add_post("/adopt", _adopt)
    return app


async def _adopt(http: web.Request) -> web.Response:
    try:
        request = msgspec.json.decode(await http.read(), type=_Review).request
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        return web.Response(text=f"malformed request: {error}", status=HTTPStatus.BAD_REQUEST)
    response: dict[str, object] = {"uid": request.uid, "allowed": True}
    if request.object.spec == _Spec() and request.namespace != "kube-system":
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(msgspec.json.encode(_PATCH)).decode()}
    return web.json_response({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
