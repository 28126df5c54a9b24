"""Seconds from `kill -9` of the leading replica to the next binding."""

import time

from bench.rig import spread
from e2e.replicas import kill, two_replicas
from extender.sandbox.objects import node


def run() -> float:
    with two_replicas() as (cluster, leader, _):
        cluster.add_nodes(node("a"))
        cluster.run("before")
        kill(leader)
        since = time.monotonic()
        cluster.run("after")
        return time.monotonic() - since


if __name__ == "__main__":
    print(f"placement resumes after {spread([run() for _ in range(5)], 1)} s")
