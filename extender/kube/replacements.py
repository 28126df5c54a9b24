"""Bridging the moment in which Helm has deleted a policy, and has not yet made it again."""

from asyncio import Handle
from collections.abc import Callable

from extender.model.events import Deleted, Event, Upserted
from extender.model.policy import Policy

GRACE = 30
"""Seconds for which a policy that is a Helm hook stays in force after its deletion."""


class PolicyReplacements:
    """The receiver of the policies' watch.

    Each upgrade deletes a hook and creates it anew. One pass between the two would evict in spite of
    `evictions: Reported`, and place pods outside the constraints.
    """

    def __init__(
        self, record: Callable[[Event], None], call_later: Callable[[float, Callable[[], None]], Handle]
    ) -> None:
        self._record, self._call_later = record, call_later
        self._hooks: set[str] = set()
        self._deletions: dict[str, Handle] = {}

    def seen(self, policy: Policy) -> None:
        if deletion := self._deletions.pop(policy.key, None):
            deletion.cancel()
        self._hooks.discard(policy.key)
        if policy.is_helm_hook:
            self._hooks.add(policy.key)
        self._record(Upserted(policy))

    def gone(self, key: str) -> None:
        if key in self._hooks:
            self._deletions[key] = self._call_later(GRACE, lambda: self._forget(key))
        else:
            self._forget(key)

    def _forget(self, key: str) -> None:
        self._hooks.discard(key)
        self._deletions.pop(key, None)
        self._record(Deleted(Policy, key))
