"""Settings that halve the CPU that the tests' sandboxes use. The benchmarks run without them."""

import os

from e2e.forks import ForkedProcess, can_fork
from extender.sandbox.processes import Process

# Go's programs otherwise spend half their time on collecting garbage and on looking for work for idle threads.
GO_SETTINGS = {"GOGC": "400", "GOMAXPROCS": "1"}
# A lone member has nobody to send heartbeats to. Of two equal flags, the later counts.
_ETCD_FLAGS = ["--heartbeat-interval=100", "--election-timeout=500"]


def thrifty_process(command, log):
    if can_fork(command):
        return ForkedProcess(command, log)
    if log.stem == "etcd":
        return Process([*command, *_ETCD_FLAGS], log)
    if log.stem.endswith("scheduler"):
        # Its calls to Berth should race as they do in a cluster.
        return Process(command, log, {name: value for name, value in os.environ.items() if name != "GOMAXPROCS"})
    return Process(command, log)
