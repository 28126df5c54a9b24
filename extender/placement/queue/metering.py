"""Keeping the teams' usage up to date."""

from collections.abc import Iterator

from extender.model.events import Metered, UsageRestored
from extender.model.usage import StoredUsage
from extender.placement.queries.policy import rules_of
from extender.state.cluster import State


def meter_usage(state: State, now: int) -> Iterator[Metered]:
    if state.tenants or state.usage.is_running:
        yield Metered(now, rules_of(state).fair_share.half_life)


def restored(state: State, stored: StoredUsage, now: int) -> UsageRestored:
    return UsageRestored(stored, now, rules_of(state).fair_share.half_life)
