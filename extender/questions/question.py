"""A question that can travel as JSON, and so can its answer."""

from typing import Generic, TypeVar, get_type_hints

import msgspec

from extender.state.cluster import State

A = TypeVar("A")


class Question(msgspec.Struct, Generic[A], forbid_unknown_fields=True):
    """Whoever may reach the viewer can ask anything, in any namespace's name."""

    def answer(self, state: State, now: int) -> A:
        """To change the state, it must take a fork."""
        raise NotImplementedError

    def read_answer(self, body: bytes) -> A:
        answer: A = msgspec.json.decode(body, type=get_type_hints(self.answer)["return"])
        return answer
