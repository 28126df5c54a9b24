"""How long the first filter call for a pod that is written to be costly takes, at 5,000 nodes and 150,000 pods."""

import asyncio
import gc
import time

import msgspec

from bench.filter import build
from extender.model.selectors import HOSTNAME
from extender.sandbox.objects import pod
from extender.webhook.filter import filter_nodes
from extender.webhook.offers import Offer

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
OFFER = [f"n{i}" for i in range(100)]


def lines(pattern: str, count: int = 32) -> str:
    return "\n".join(pattern.replace("#", str(number)) for number in range(count))


def affinity(terms: int, key: str, operator: str = "NotIn") -> dict:
    made = [
        {"matchExpressions": [{"key": key.replace("#", str(i)), "operator": operator, "values": [str(i)]}]}
        for i in range(terms)
    ]
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": made}}}


def anti_affinity(terms: int, values: int) -> dict:
    """It refuses the offer too, so that Berth must judge the other nodes itself."""
    workloads = list(map(str, range(values)))
    selectors = [{"matchExpressions": [{"key": "workload", "operator": "In", "values": workloads}]}] * terms
    made = [{"topologyKey": HOSTNAME, "namespaceSelector": {}, "labelSelector": each} for each in selectors]
    elsewhere = {"matchExpressions": [{"key": HOSTNAME, "operator": "NotIn", "values": OFFER}]}
    return {"podAntiAffinity": {REQUIRED: made}, "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [elsewhere]}}}


def containers(count: int) -> list[dict]:
    return [
        {"name": f"c{i}", "resources": {"requests": {"memory": f"{i + 1}k", f"x.io/r{i}": "1"}}} for i in range(count)
    ]


CASES = {
    "64 patterns on every name": pod(
        "p",
        berth={
            "constraints": lines("metadata.name regexp (n|#)+"),
            "constraints.main": lines("metadata.name regexp #|n"),
        },
    ),
    "32 long patterns": pod("p", berth={"constraints": lines("pool regexp #|" + "(a|b)?c{2,9}" * 80)}),
    "patterns just within the limit": pod("p", berth={"constraints": lines("metadata.name regexp #|(.?){100}", 4)}),
    "32 patterns of Unicode classes": pod("p", berth={"constraints": lines("pool regexp #" + r"(?i)\PL|" * 100)}),
    "250 comparisons of names": pod("p", affinity=affinity(250, HOSTNAME, "Gt")),
    "anti-affinity to every pod": pod("p", affinity=anti_affinity(2, 15_000)),
    "anti-affinity just within the limit": pod("p", affinity=anti_affinity(2, 10)),
    "anti-affinity of 1,000 terms": pod("p", affinity=anti_affinity(1000, 1)),
    "32 different keys": pod("p", berth={"constraints": lines("key# is_not_set")}),
    "8 balance rules": pod("p", labels={"berth.dev/group": "g"}, berth={"balance": lines("key# mode=soft", 8)}),
    "2,000 unknown annotations": pod("p", berth={f"constraints.{'x' * 40}{i}": "a" for i in range(2000)}),
    "a 250 kB annotation": pod("p", berth={"constraints": "a " * 125_000}),
    "affinity on 64 different keys": pod("p", affinity=affinity(64, "key#")),
    "affinity of 10,000 terms": pod("p", affinity=affinity(10_000, HOSTNAME)),
    "10,000 tolerations": pod("p", tolerations=[{"key": f"k{i}", "operator": "Exists"} for i in range(10_000)]),
    "100 containers": pod("p", initContainers=containers(100)),
    "5,000 containers": pod("p", initContainers=containers(5000)),
}


async def main() -> None:
    context = build(5000)
    gc.freeze()
    for title, made in {"an ordinary pod, with cold caches": pod("p"), **CASES}.items():
        body = msgspec.json.encode({"Pod": made, "NodeNames": OFFER})
        began = time.perf_counter()
        msgspec.json.encode(await filter_nodes(context, msgspec.json.decode(body, type=Offer)))
        print(f"{title:36} {(time.perf_counter() - began) * 1000:6.1f} ms")


if __name__ == "__main__":
    asyncio.run(main())
