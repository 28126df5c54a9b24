"""GPUs allocated on the openb cluster, through the real kube-scheduler."""

import argparse
import csv
import random

from bench.rig import PODS, control_plane, data_folder, wait
from extender.kube.wire import Manifest
from extender.model.resources import GPU
from extender.sandbox import objects
from extender.sandbox.cluster import Sandbox

_MOST_ALLOCATED = {
    "type": "MostAllocated",
    "resources": [{"name": "cpu", "weight": 1}, {"name": "memory", "weight": 1}, {"name": GPU, "weight": 5}],
}
SCHEDULERS = ("berth", "stock", "most-allocated")


def read_rows(name: str) -> list[dict[str, str]]:
    with (data_folder() / "openb" / name).open(newline="") as file:
        return list(csv.DictReader(file))


def draw(rows: list[dict[str, str]], gpus: int, seed: int) -> list[dict[str, str]]:
    """Pods at random, with replacement, until they ask for exactly the cluster's GPUs."""
    rng, drawn = random.Random(seed), []
    while gpus:
        row = rng.choice(rows)
        if int(row["num_gpu"]) <= gpus:
            gpus -= int(row["num_gpu"])
            drawn.append(row)
    return drawn


def shape(row: dict[str, str], gpus: str) -> dict[str, object]:
    return {"cpu": f"{row['cpu_milli']}m", "memory": f"{row['memory_mib']}Mi", "gpus": int(row[gpus])}


def pod_of(number: int, row: dict[str, str], scheduler: str, *, claims: bool) -> Manifest:
    wanted = shape(row, "num_gpu")
    if claims and wanted["gpus"]:
        wanted |= {"gpus": 0, "claim": f"p{number}"}
    pod = objects.pod(f"p{number}", scheduler=scheduler, **wanted)
    if row.get("gpu_spec"):
        term = {"matchExpressions": [{"key": "model", "operator": "In", "values": row["gpu_spec"].split("|")}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        pod["spec"]["affinity"] = {"nodeAffinity": required}
    return pod


def start(box: Sandbox, scheduler: str) -> str:
    """Start a scheduler, and give the name that its pods ask for."""
    if scheduler == "berth":
        box.start_berth()
        box.start_berth_scheduler()
        return "berth"
    fit = [{"name": "NodeResourcesFit", "args": {"scoringStrategy": _MOST_ALLOCATED}}]
    box.start_stock_scheduler(pluginConfig=fit if scheduler == "most-allocated" else [])
    return objects.STOCK


def fill(scheduler: str, pod_list: str, seed: int, *, claims: bool) -> tuple[float, float]:
    """The shares of GPUs allocated, and of pods with four or more GPUs placed."""
    machines = read_rows("openb_node_list_gpu_node.csv")
    total = sum(int(row["gpu"]) for row in machines)
    drawn = draw(read_rows(f"openb_pod_list_{pod_list}.csv"), total, seed)
    plugins = {"gpus": 0} if claims else {}
    nodes = [objects.node(row["sn"], labels={"model": row["model"]}, **shape(row, "gpu") | plugins) for row in machines]
    with control_plane(nodes) as box:
        if claims:
            slices = [objects.device_slice(row["sn"], int(row["gpu"])) for row in machines]
            box.api.create_all([objects.device_class(), *slices])
        if scheduler == "berth":
            box.api.create(objects.custom("PlacementPolicy", "default", holds={"limit": 0}))
        name = start(box, scheduler)

        def tried(number: int) -> bool:
            return "conditions" in box.api.get(f"{PODS}/p{number}")["status"]

        def create(number: int, row: dict[str, str]) -> None:
            """A claim is made beforehand, since the controller that makes them from templates keeps no order."""
            if claims and int(row["num_gpu"]):
                box.api.create(objects.claim(f"p{number}", int(row["num_gpu"])))
            box.api.create(pod_of(number, row, name, claims=claims))

        # One at a time keeps the order, and staying at most 50 ahead keeps the future from the scheduler.
        for number, row in enumerate(drawn):
            create(number, row)
            if number % 50 == 0 or number == len(drawn) - 1:
                wait(lambda number=number: tried(number), every=0.01)
        bound = box.api.get(f"{PODS}?fieldSelector=spec.nodeName!=")["items"]
    placed = [int(drawn[int(pod["metadata"]["name"][1:])]["num_gpu"]) for pod in bound]
    return sum(placed) / total, sum(gpus >= 4 for gpus in placed) / sum(int(row["num_gpu"]) >= 4 for row in drawn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lists", nargs="+", default=["default"])
    parser.add_argument("--schedulers", nargs="+", default=SCHEDULERS, choices=SCHEDULERS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--claims", action="store_true", help="Put every GPU behind dynamic resource allocation.")
    options = parser.parse_args()
    for pod_list in options.lists:
        for scheduler in options.schedulers:
            gpus, large = fill(scheduler, pod_list, options.seed, claims=options.claims)
            print(f"{pod_list:11} {scheduler:15} GPUs allocated {gpus:.2%}, 4+ GPU pods placed {large:.1%}", flush=True)


if __name__ == "__main__":
    main()
