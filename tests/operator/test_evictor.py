import asyncio
from unittest.mock import AsyncMock

import pytest
from msgspec.structs import replace

from extender.model.actions import Evict
from extender.model.events import Assumed, BindSent, Upserted
from extender.model.reservation import Assignment
from extender.operator.evictor import Evictor
from extender.operator.workqueue import NotYetError
from tests.builders import cluster, gang, node, pod, run_pass, see, waiting


def test_an_eviction_waits_until_the_version_of_the_plan_that_needs_it_is_stored():
    state = cluster(node("a", gpus=8), pod("guest", gpus=4, on="a", berth={"interruptible": "true"}), *gang(2, gpus=4))
    [eviction], evicted = run_pass(state, 1, Evict), []
    plan = state.reservations.live[eviction.reservation]
    evictor = Evictor(state, AsyncMock(), state.apply, evicted.append)

    older = Assignment(0, "a", pods=("g-0",)), Assignment(0, "gone", pods=("g-1",))
    see(state, replace(plan, status=replace(plan.status, assignments=older)))
    with pytest.raises(NotYetError):
        asyncio.run(evictor.evict(eviction))
    see(state, plan)
    asyncio.run(evictor.evict(eviction))
    assert evicted == [eviction]


@pytest.mark.parametrize("is_seen", [True, False], ids=["is bound", "is being bound"])
def test_an_eviction_is_not_sent_once_the_pod_that_would_gain(is_seen):
    guest, holder = pod("guest", gpus=4, on="a", berth={"interruptible": "true"}), waiting(gpus=8)
    state, evicted = cluster(node("a", gpus=8), guest, holder), []
    [eviction] = run_pass(state, 1000, Evict)
    see(state, state.reservations.live[eviction.reservation], node("b", gpus=8))
    state.apply(Assumed(holder, "b", 1000))
    state.apply(Upserted(replace(holder, node="b")) if is_seen else BindSent(holder.uid))
    asyncio.run(Evictor(state, AsyncMock(), state.apply, evicted.append).evict(eviction))
    assert not evicted
    assert not state.evictions.asked
