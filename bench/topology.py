"""Racks spanned by gangs, and the mean wait, with and without the policy's `topology`, in the simulator."""

import argparse
import math
import time
from random import Random
from statistics import fmean
from typing import NamedTuple

from extender.kube.decode.policies import read_rules
from extender.model.annotations import parse_annotations
from extender.model.gang import Membership, gang_key
from extender.model.names import PREFIX
from extender.model.node import Node
from extender.model.pod import Controller, Pod
from extender.model.resources import CPU, GPU, MEMORY, PODS, parse_resources
from extender.model.selectors import HOSTNAME, Labels
from extender.simulate.replay import replay
from extender.simulate.trace import Submission, Trace

NODES, NODES_PER_RACK, RACKS_PER_BLOCK, GPUS_PER_NODE = 1024, 16, 8, 8
JOBS, SHARE_OF_GANGS, LOAD = 1500, 0.3, 0.95
POLICIES = {"without": read_rules({}), "with": read_rules({"topology": ["block", "rack"]})}
NAMINGS = ["in-order", "shuffled"]
"""Ties go by name, so names in the order of the racks keep gangs close even with no topology."""


class Job(NamedTuple):
    members: int
    gpus: int
    run_time: int
    stated: int


class Figures(NamedTuple):
    least_racks: float
    extra_racks: float
    wait: float
    gang_wait: float

    def __str__(self) -> str:
        racks = f"{self.least_racks + self.extra_racks:.2f} racks a gang, {self.extra_racks:.2f} above the least"
        return f"{racks}; mean wait {self.wait:.0f} s, of gangs {self.gang_wait:.0f} s"


def nodes(naming: str) -> list[Node]:
    room = parse_resources({CPU: 96, MEMORY: "768Gi", GPU: GPUS_PER_NODE, PODS: 110})
    positions = list(range(NODES))
    if naming == "shuffled":
        Random(0).shuffle(positions)
    made = []
    for number, position in enumerate(positions):
        name = f"n{number:04}"
        block, rack = divmod(position // NODES_PER_RACK, RACKS_PER_BLOCK)
        labels = Labels({HOSTNAME: name, "block": f"b{block}", "rack": f"r{rack}"})
        made.append(Node(name=name, allocatable=room, labels=labels))
    return made


def log_uniform(random: Random, least: int, most: int) -> int:
    return round(math.exp(random.uniform(math.log(least), math.log(most))))


def draw_job(random: Random) -> Job:
    run_time = log_uniform(random, 600, 8 * 3600)
    stated = round(run_time * random.uniform(1, 3))
    if random.random() < SHARE_OF_GANGS:
        return Job(log_uniform(random, 2, 64), GPUS_PER_NODE, run_time, stated)
    return Job(1, random.choice([1, 1, 2, 4, 8]), run_time, stated)


def pod_of(name: str, job: Job) -> Pod:
    return Pod(
        uid=name,
        name=name,
        requests=parse_resources({CPU: 8 * job.gpus, MEMORY: f"{64 * job.gpus}Gi", GPU: job.gpus, PODS: 1}),
        annotations=parse_annotations(((PREFIX + "duration", str(job.stated)),), ("main",)),
        controller=Controller("Job", name, name),
        gang=Membership(gang_key("default", name, name), name, job.members) if job.members > 1 else None,
    )


def submissions(seed: int) -> list[Submission]:
    """They arrive at random, at the rate that asks for `LOAD` of the GPUs."""
    random = Random(seed)
    jobs = [draw_job(random) for _ in range(JOBS)]
    gap = fmean(job.members * job.gpus * job.run_time for job in jobs) / (LOAD * NODES * GPUS_PER_NODE)
    now, made = 1.0, []
    for number, job in enumerate(jobs):
        now += random.expovariate(1 / gap)
        name = f"job{number}"
        made.append(Submission(name, int(now), pod_of(name, job), job.run_time, job.members))
    return made


def measure(naming: str, seed: int, policy: str) -> Figures:
    cluster, submitted = nodes(naming), submissions(seed)
    outcome = replay(Trace(list(cluster), submitted), policy, POLICIES[policy])
    if outcome.summary.started < JOBS or outcome.summary.evicted:
        raise SystemExit(f"not every job ran to its end: {outcome.summary}")
    racks = {node.name: (node.labels["block"], node.labels["rack"]) for node in cluster}
    gangs = [each for each in submitted if each.count > 1]
    least = fmean(math.ceil(gang.count / NODES_PER_RACK) for gang in gangs)
    spanned = fmean(len({racks[name] for name in outcome.starts[gang.id].nodes}) for gang in gangs)
    gang_wait = fmean(outcome.starts[gang.id].time - gang.time for gang in gangs)
    return Figures(least, spanned - least, outcome.summary.mean_wait, gang_wait)


def mean_of(naming: str, seeds: list[int], policy: str) -> Figures:
    runs = []
    for seed in seeds:
        began = time.monotonic()
        runs.append(measure(naming, seed, policy))
        print(f"{naming}, {policy}, seed {seed}: {runs[-1]} ({time.monotonic() - began:.0f} s)", flush=True)
    return Figures(*map(fmean, zip(*runs, strict=True)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--names", nargs="+", default=NAMINGS, choices=NAMINGS)
    parser.add_argument("--seeds", nargs="+", default=[1, 2, 3], type=int)
    options = parser.parse_args()
    for naming in options.names:
        before, after = (mean_of(naming, options.seeds, policy) for policy in POLICIES)
        print(f"{naming}, without: {before}\n{naming}, with: {after}")
        extra, wait = after.extra_racks / before.extra_racks - 1, after.wait / before.wait - 1
        print(f"{naming}: extra racks {extra:+.0%} (at most -33%), mean wait {wait:+.0%} (at most +10%)", flush=True)
