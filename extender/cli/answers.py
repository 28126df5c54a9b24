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
            self._source = await self._open()
        if isinstance(self._source, Viewer):
            return question.read_answer(await self._source.ask(question))
        return question.answer(self._source, int(time.time()))

    async def ask_if_allowed(self, question: Question[A]) -> A | None:
        with suppress(NoRoleError):
            return await self.ask(question)
        return None

    async def _open(self) -> State | Viewer:
        with unless(HTTPStatus.FORBIDDEN):
            return await snapshot(self._client, self._schedulers)
        return Viewer(self._client)
