"""Where a command gets its answers: from its own listing of the cluster or, if that is forbidden, from the viewer."""

import time
from contextlib import suppress
from http import HTTPStatus

from extender.cli.cluster import snapshot
from extender.cli.viewer import NoRoleError, Viewer
from extender.kube.api.client import Client, unless
from extender.questions.question import A, Question
from extender.state.cluster import State


class Answers:
    def __init__(self, client: Client, schedulers: list[str]) -> None:
        self._client, self._schedulers = client, schedulers
        self._source: State | Viewer | None = None

    async def ask(self, question: Question[A]) -> A:
        if self._source is None:
            self._source = await open_source(self._client, self._schedulers)
        if isinstance(self._source, Viewer):
            return await self._source.answer(question)
        return question.answer(self._source, int(time.time()))

    async def ask_if_allowed(self, question: Question[A]) -> A | None:
        with suppress(NoRoleError):
            return await self.ask(question)
        return None


async def open_source(client: Client, schedulers: list[str]) -> State | Viewer:
    with unless(HTTPStatus.FORBIDDEN):
        return await snapshot(client, schedulers)
    return Viewer(client)
