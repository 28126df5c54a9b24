"""Reaching the viewer: the pod that reads the cluster for those who may not."""

import asyncio
import os
import re
import socket
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple

import msgspec

from extender.cli.terminal import err, printable
from extender.kube.api.client import ApiError, Client
from extender.kube.api.port_forward import PodPort, forward
from extender.model.errors import InputError, quoted
from extender.model.names import HOME_NAMESPACE, VIEWER_NOTE, VIEWER_POD, VIEWER_PORT
from extender.questions.question import A, Question

_VARIABLE = "BERTH_NAMESPACE"
_ANSWER_SECONDS = 120


class NoRoleError(ApiError):
    """The caller may neither list the cluster nor reach the viewer."""


class _Reply(NamedTuple):
    status: int
    body: bytes
    note: str


class Viewer:
    def __init__(self, client: Client) -> None:
        # It is never searched for: anyone could give a pod of their own its name.
        namespace = os.environ.get(_VARIABLE, "").strip() or HOME_NAMESPACE
        if not re.fullmatch(r"[-a-z0-9]{1,63}", namespace):
            raise InputError(f"{_VARIABLE}: {quoted(namespace)} is not the name of a namespace")
        self._client, self._target = client, PodPort(namespace, VIEWER_POD, VIEWER_PORT)
        self._note = ""

    def __str__(self) -> str:
        return f"the viewer {self._target.namespace}/{self._target.pod}"

    async def answer(self, question: Question[A]) -> A:
        return question.read_answer(await self.ask(question))

    async def ask(self, question: msgspec.Struct) -> bytes:
        return await self.request("POST", f"/ask/{type(question).__name__}", msgspec.json.encode(question))

    async def request(self, method: str, path: str, body: bytes | None = None) -> bytes:
        near, far = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=far)
        _, reply = await asyncio.gather(
            self.join(reader, writer), asyncio.to_thread(_exchange, near, method, path, body)
        )
        if reply is None:
            raise ApiError(0, f"{self} gave no answer; try again, or tell an administrator")
        if reply.note != self._note:
            self._note = reply.note
            err.print(printable(reply.note), soft_wrap=True)
        if reply.status == HTTPStatus.OK:
            return reply.body
        text = reply.body.decode(errors="replace")
        if reply.status == HTTPStatus.BAD_REQUEST:
            raise InputError(text)
        if reply.status == HTTPStatus.NOT_FOUND:
            text = "It does not know this question. Use the version of berth that the cluster runs."
        raise ApiError(0, f"{self} cannot answer. {text}")

    async def join(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Carry one connection to it."""
        try:
            await forward(self._client, self._target, reader, writer)
        except ApiError as error:
            if error.status == HTTPStatus.FORBIDDEN:
                raise NoRoleError(error.status, self._roles_needed()) from None
            cause = "there is no such pod" if error.status == HTTPStatus.NOT_FOUND else error
            raise ApiError(0, f"cannot reach {self}: {cause}. Try again, or tell an administrator.") from None

    def _roles_needed(self) -> str:
        home = self._target.namespace
        return (
            f"you may neither list the cluster nor reach {self}.\n"
            f"This needs the role berth-viewer in the namespace {home}, or the role berth-reader across the cluster. "
            "Ask an administrator to set viewer.enabled in the chart, and to run:\n"
            f"  kubectl -n {home} create rolebinding YOU-viewer --role berth-viewer --user YOU\n"
            f"If Berth is installed in another namespace, set {_VARIABLE} to it."
        )


def _exchange(tunnel: socket.socket, method: str, path: str, body: bytes | None) -> _Reply | None:
    """None if the tunnel closes first, or stays silent."""
    tunnel.settimeout(_ANSWER_SECONDS)
    with closing(HTTPConnection("localhost")) as connection, suppress(OSError, HTTPException):
        connection.sock = tunnel
        connection.request(method, path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return _Reply(response.status, response.read(), response.getheader(VIEWER_NOTE, ""))
    return None
