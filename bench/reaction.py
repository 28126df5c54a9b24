"""Seconds from room becoming free, or a reservation ending, to the waiting pod's binding."""

import time
from collections.abc import Callable

from bench.rig import PODS, control_plane, spread, wait
from extender.model.times import parse_time
from extender.sandbox import objects
from extender.sandbox.api import Api

ROUNDS = 5
RESERVATIONS = "/apis/berth.dev/v1alpha1/namespaces/default/reservations"
BIG = {"run": "big"}


def book(api: Api, name: str, **spec: object) -> dict:
    path = api.path(api.create(objects.booking(name, **spec)))
    wait(lambda: "status" in api.get(path))
    return api.get(path)


def submit(api: Api, name: str, **options: object) -> None:
    api.create(objects.pod(name, gpus=8, **options))
    wait(lambda: "conditions" in api.get(f"{PODS}/{name}")["status"])


def bound_after(api: Api, name: str, since: float) -> float:
    wait(lambda: api.get(f"{PODS}/{name}")["spec"].get("nodeName"), every=0.005)
    return time.time() - since


def room_is_freed(api: Api, name: str) -> float:
    book(api, name, start=int(time.time()) + 3600)
    submit(api, f"{name}-backfill", berth={"duration": "10m"})
    submit(api, name, labels=BIG)
    since = time.time()
    api.request("PATCH", f"{PODS}/{name}-backfill/status", {"status": {"phase": "Succeeded"}})
    return bound_after(api, name, since)


def reservation_ends(api: Api, name: str) -> float:
    end = parse_time(book(api, name, duration=3)["status"]["end"])
    submit(api, name)
    return bound_after(api, name, end)


def reservation_is_deleted(api: Api, name: str) -> float:
    path = api.path(book(api, name))
    submit(api, name)
    since = time.time()
    api.request("DELETE", path)
    return bound_after(api, name, since)


def plan_fails(api: Api, name: str, **fault: object) -> float:
    """From just before the refused member is created."""
    options = {"gpus": 4, "labels": {"berth.dev/gang": name}, "berth": {"gang-size": "2"}}
    api.create(objects.pod(f"{name}-0", **options))
    since = time.time()
    api.create(objects.pod(f"{name}-1", **options, **fault))
    wait(lambda: api.get(RESERVATIONS)["items"], every=0.005)
    submit(api, name)
    return bound_after(api, name, since)


def plan_fails_on_a_volume(api: Api, name: str) -> float:
    spec = {"accessModes": ["ReadWriteOnce"], "volumeName": "lost", "resources": {"requests": {"storage": "1Gi"}}}
    api.create({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec})
    return plan_fails(api, name, volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}])


def plan_fails_on_a_rule(api: Api, name: str) -> float:
    """It has too many terms for Berth to model."""
    terms = [{"topologyKey": "absent", "labelSelector": {}}] * 9
    return plan_fails(api, name, affinity={"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}})


CASES: dict[str, Callable[[Api, str], float]] = {
    "an owner, once its room is free": room_is_freed,
    "a refused pod, once the booking ends": reservation_ends,
    "a refused pod, once the booking is deleted": reservation_is_deleted,
    "a pod, once a plan fails on a volume": plan_fails_on_a_volume,
    "a pod, once a plan fails on a rule": plan_fails_on_a_rule,
}

if __name__ == "__main__":
    with control_plane([objects.node("a", gpus=8)]) as box:
        box.start_berth()
        box.start_berth_scheduler()
        for title, case in CASES.items():
            seconds = []
            for number in range(ROUNDS):
                seconds.append(case(box.api, f"{case.__name__.replace('_', '-')}-{number}"))
                for path in (PODS, RESERVATIONS):
                    box.api.request("DELETE", path, {"gracePeriodSeconds": 0})
            print(f"{title:42} {spread(seconds, 2)} s", flush=True)
