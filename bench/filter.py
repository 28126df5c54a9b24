"""Filter's latency inside the process, from the request's bytes to the reply's, on a sample of 100 nodes."""

import asyncio
import gc
import time

import msgspec
import numpy as np

from bench import synthetic
from bench.rig import spread
from extender.kube.kinds import NODES, PODS, RESERVATIONS
from extender.model.events import Deleted, Upserted
from extender.model.pod import Pod
from extender.model.selectors import ZONE
from extender.placement.planner import plan, run_pass
from extender.placement.steps import run_to_end
from extender.sandbox import objects
from extender.state.cluster import State
from extender.webhook.context import Context
from extender.webhook.filter import filter_nodes
from extender.webhook.metrics import Metrics
from extender.webhook.offers import Offer

CALLS, ROUNDS = 3000, 5


def build(size: int) -> Context:
    state, now = State(), int(time.time())
    for source, bodies in (
        (NODES, synthetic.nodes(size)),
        (PODS, synthetic.pods(size)),
        (RESERVATIONS, synthetic.bookings(size // 25)),
    ):
        for body in bodies:
            state.apply(Upserted(source.decode(body)))
    run_to_end(run_pass(plan(state, now), state.apply))
    return context_of(state)


def context_of(state: State) -> Context:
    """With only the parts that filter uses."""
    return Context(state, state.apply, lambda: int(time.time()), None, None, Metrics(state, None), None)


async def latencies(context: Context, size: int) -> np.ndarray:
    """In ms. The pods are of 24 shapes: with and without GPUs, a duration and balance. A few are steered."""
    decode, times = msgspec.json.Decoder(Offer).decode, []
    for number in range(CALLS):
        wishes = [{}, {"duration": "3h"}, {"balance": f"{ZONE} mode=soft"}][number % 3]
        pod = objects.pod(
            f"new-{number}", cpu=number % 8 + 1, gpus=number % 2, labels={"berth.dev/group": "g"}, berth=wishes
        )
        body = msgspec.json.encode({"Pod": pod, "NodeNames": [f"n{(number * 100 + i) % size}" for i in range(100)]})
        context.record(Upserted(PODS.decode(msgspec.json.encode(pod))))
        began = time.perf_counter()
        reply = await filter_nodes(context, decode(body))
        msgspec.json.encode(reply)
        times.append(time.perf_counter() - began)
        context.record(Deleted(Pod, f"default/new-{number - 500}"))
    for number in range(CALLS):
        context.record(Deleted(Pod, f"default/new-{number}"))
    return np.array(times) * 1000


async def main() -> None:
    contexts = {size: build(size) for size in (500, 5000)}
    gc.freeze()
    runs = [{size: await latencies(context, size) for size, context in contexts.items()} for _ in range(ROUNDS)]
    for size in contexts:
        p50, p99 = ([np.percentile(run[size], percent) for run in runs] for percent in (50, 99))
        print(f"{size} nodes, {size * synthetic.PODS_PER_NODE} pods: p50 {spread(p50, 2)} ms, p99 {spread(p99, 2)} ms")


if __name__ == "__main__":
    asyncio.run(main())
