"""What the verbs work with."""

import asyncio
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from msgspec import Raw

from extender.kube.api.client import Client
from extender.kube.feed import Feed
from extender.model.actions import Change
from extender.state.cache import Cache
from extender.state.cluster import State
from extender.webhook.barrier import Barriers
from extender.webhook.metrics import Metrics


@dataclass(frozen=True)
class Context:
    state: State
    record: Callable[[Change], None]
    """Applies an event to the state, and asks for a planning pass."""
    now: Callable[[], int]
    client: Client
    feed: Feed
    metrics: Metrics
    barriers: Barriers
    standing_by: Callable[[], str] = str
    """Why this replica may place nothing yet, if it may not."""
    is_still_booked: Callable[[str], bool] = lambda _: False
    """Whether a booking has given up room on this node, and that is yet to be stored."""
    binds: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(64))
    """Fewer than the client's connections, so that a binding never queues unseen."""
    replies: Cache[Hashable, Raw] = field(default_factory=lambda: Cache(8))


class VerbError(Exception):
    """The verb cannot be answered. kube-scheduler tries the pod again after a back-off."""
