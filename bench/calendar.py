"""Berth's CPU time for one change of an unrelated pod, with a full calendar and with none."""

import argparse
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import count

from bench.rig import PODS, control_plane, cost, spread, wait
from extender.kube.wire import Manifest
from extender.model.resources import GPU
from extender.sandbox import objects
from extender.sandbox.cluster import Sandbox

NODES, ACTIVE, FUTURE, PENDING, CRONS, WINDOWS = 1000, 50, 430, 20, 50, 200
HOUR, DAY = 3600, 86400
ROOT = "/apis/berth.dev/v1alpha1"
RESERVATIONS, CRON_RESERVATIONS = (f"{ROOT}/namespaces/default/{each}" for each in ("reservations", "cronreservations"))
MAINTENANCE_WINDOWS = f"{ROOT}/maintenancewindows"
NUMBERS = count()


def nodes() -> list[Manifest]:
    """Five to a rack. No booking may use the last hundred."""
    pools = ["shared"] * (NODES - 100) + ["unbooked"] * 100
    return [
        objects.node(f"n{i}", cpu=64, gpus=8, labels={"rack": str(i // 5), "pool": pool})
        for i, pool in enumerate(pools)
    ]


def slots(number: int, **labels: str) -> list[Manifest]:
    return [{"count": number, "requests": {GPU: "4"}, "nodeSelector": {"matchLabels": labels or {"pool": "shared"}}}]


def calendar(now: int) -> list[Manifest]:
    def booking(name: str, **spec: object) -> Manifest:
        return objects.booking(name, owners={"matchLabels": {"run": name}}, **spec)

    def window(i: int) -> Manifest:
        drain = {"drain": {"maxUnavailable": 1}} if i % 2 else {}
        return objects.window(f"w{i}", {"rack": str(i)}, start=now + 40 * DAY + i * HOUR, duration="2h", **drain)

    def cron(i: int) -> Manifest:
        template = {"slots": slots(2), "owners": {"matchLabels": {"run": f"class-{i}"}}, "duration": "3h"}
        schedule = f"0 {i % 24} * * {i % 7}"
        return objects.custom(
            "CronReservation", f"c{i}", schedule=schedule, timeZone="Europe/Berlin", template=template
        )

    def future(i: int) -> Manifest:
        return booking(f"future-{i}", slots=slots(2, rack=str(i % 180)), start=now + DAY + i * HOUR, duration="4h")

    def active(i: int) -> Manifest:
        on_its_node = slots(1, **{"kubernetes.io/hostname": f"n{i}"})
        return booking(f"active-{i}", slots=on_its_node, duration="12h", releaseAfter="1h")

    return [
        *map(window, range(WINDOWS)),
        *map(active, range(ACTIVE)),
        *map(future, range(FUTURE)),
        # Each would fit later, once the Active ones have ended.
        *(booking(f"pending-{i}", slots=slots(880), start=now + HOUR, duration="2h") for i in range(PENDING)),
        *map(cron, range(CRONS)),
    ]


def running(name: str, node: str, **options: object) -> Manifest:
    return objects.pod(name, nodeName=node, **options)


def add_pods(box: Sandbox) -> None:
    """Each node runs a pod of one GPU, so the waiting pod, which wants eight, has no room."""
    box.api.create_all([running(f"p{i}", f"n{i}", gpus=1) for i in range(NODES)])
    failure = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    waiting = box.api.create(objects.pod("waiting", gpus=8))
    box.api.patch(waiting, {"status": {"conditions": [failure]}}, "status")


def add_calendar(box: Sandbox, with_crons: bool) -> None:
    api = box.api
    made = [each for each in calendar(int(time.time())) if with_crons or each["kind"] != "CronReservation"]
    late = [each for each in made if each["metadata"]["name"].startswith("pending")]
    for part in ([each for each in made if each not in late], late):
        api.create_all(part)
        for path in (MAINTENANCE_WINDOWS, RESERVATIONS):
            wait(lambda path=path: all("status" in each for each in api.get(path)["items"]), every=1)
    api.create_all([running(f"owner-{i}", f"n{i}", gpus=4, labels={"run": f"active-{i}"}) for i in range(ACTIVE)])


def remove_calendar(box: Sandbox, with_crons: bool) -> None:
    for path in [CRON_RESERVATIONS] * with_crons + [RESERVATIONS, MAINTENANCE_WINDOWS]:
        box.api.request("DELETE", path)
    box.api.request("DELETE", f"{PODS}?labelSelector=run", {"gracePeriodSeconds": 0})


def changes(box: Sandbox) -> dict[str, Callable[[], object]]:
    api, number = box.api, str(next(NUMBERS))
    condition = {"type": "example.com/Checked", "status": "True", "message": number}

    def patch(name: str, field: str) -> None:
        api.request("PATCH", f"{PODS}/{name}", {"metadata": {field: {"edit": number}}})

    def report(name: str) -> None:
        others = [
            each
            for each in api.get(f"{PODS}/{name}")["status"].get("conditions", ())
            if each["type"] != condition["type"]
        ]
        api.request("PATCH", f"{PODS}/{name}/status", {"status": {"conditions": [*others, condition]}})

    found: dict[str, Callable[[], object]] = {"nothing": lambda: None}
    for which, name in (("unbooked node", f"p{NODES - 1}"), ("booked node", "p0"), ("waiting", "waiting")):
        found[f"annotation, {which}"] = partial(patch, name, "annotations")
        found[f"label, {which}"] = partial(patch, name, "labels")
        found[f"status, {which}"] = partial(report, name)
    for which, node in (("unbooked node", f"n{NODES - 1}"), ("booked node", "n0")):
        name = f"short-{node}-{number}"
        found[f"start, {which}"] = partial(api.create, running(name, node, gpus=1, berth={"duration": "10m"}))
        found[f"end, {which}"] = partial(
            api.request, "PATCH", f"{PODS}/{name}/status", {"status": {"phase": "Succeeded"}}
        )
    return found


def measure(box: Sandbox, edits: int) -> dict[str, float]:
    """The median ms of each kind of change, less what Berth uses in as long a time with none."""
    cost(box, lambda: time.sleep(2))
    samples = defaultdict(list)
    for _ in range(edits):
        for title, change in changes(box).items():
            samples[title].append(cost(box, change))
    idle = statistics.median(used / seconds for used, seconds in samples.pop("nothing"))
    net = {title: [used - idle * seconds for used, seconds in costs] for title, costs in samples.items()}
    return {title: 1000 * statistics.median(costs) for title, costs in net.items()} | {"an idle second": 1000 * idle}


def describe(box: Sandbox) -> str:
    phases = Counter(each["status"]["phase"] for each in box.api.get(RESERVATIONS)["items"] if "status" in each)
    return ", ".join(f"{number} {phase}" for phase, number in sorted(phases.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--edits", type=int, default=15)
    options = parser.parse_args()
    empty, full = [], []
    with control_plane(nodes()) as box:
        with_crons = box.api.has(CRON_RESERVATIONS)
        add_pods(box)
        box.start_berth()
        for number in range(options.rounds):
            if number:
                remove_calendar(box, with_crons)
            empty.append(measure(box, options.edits))
            add_calendar(box, with_crons)
            full.append(measure(box, options.edits))
            print(f"Reservations: {describe(box)}", flush=True)
    print(f"{'CPU, ms':26} {'no calendar':22} {'full calendar':26} ratio")
    for title in empty[0]:
        without, within = ([run[title] for run in runs] for runs in (empty, full))
        ratio = statistics.median(within) / statistics.median(without)
        print(f"{title:26} {spread(without, 2):22} {spread(within, 2):26} {ratio:.1f}")


if __name__ == "__main__":
    main()
