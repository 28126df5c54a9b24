"""What removing Berth would strand."""

from extender.cli.cluster import snapshot
from extender.cli.doctor.finding import Finding, Level, listed
from extender.kube.api.client import Client
from extender.kube.api.resource import collection_path
from extender.model.cron import CronReservation
from extender.model.names import GUARD_MARK, TURN_MARK
from extender.model.reservation import Kind, Phase

_WORKLOADS = {"apps/v1": ("deployments", "statefulsets", "daemonsets"), "batch/v1": ("jobs", "cronjobs")}


async def check_leaving(client: Client, schedulers: list[str]) -> list[Finding]:
    state = await snapshot(client, schedulers)
    nodes = list(filter(None, state.nodes.nodes))
    bookings = state.reservations.by_kind[Kind.BOOKING].values()
    stranded = {
        "workloads": (
            await _workloads(client, schedulers),
            "would make pods that nothing places",
            "Remove schedulerName from their templates.",
        ),
        "waiting pods": (
            [pod.path for pod in state.pods.values() if pod.scheduler in schedulers and not pod.node],
            "would wait for ever",
            "Let them start, or create them again without schedulerName.",
        ),
        "bookings": (
            [booking.key for booking in bookings if booking.status.phase is not Phase.EXPIRED],
            "would promise nothing",
            "Tell their owners, and delete them while Berth still runs.",
        ),
        "repeating bookings": (
            list(state.all(CronReservation)),
            "would book nothing more",
            "Tell their owners, and delete these CronReservations while Berth still runs.",
        ),
        "cordons": (
            [node.name for node in nodes if TURN_MARK in node.annotations],
            "would stay cordoned",
            "Delete their MaintenanceWindows while Berth still runs.",
        ),
        "guards": (
            [node.name for node in nodes if GUARD_MARK in node.annotations],
            "would never be scaled down",
            "Delete their Reservations while Berth still runs.",
        ),
    }
    return [
        Finding(check, Level.ERROR, f"{listed(names)} {fate}.", advice) if names else Finding(check, Level.OK, "None.")
        for check, (names, fate, advice) in stranded.items()
    ]


async def _workloads(client: Client, schedulers: list[str]) -> list[str]:
    found = []
    for version, plurals in _WORKLOADS.items():
        for plural in plurals:
            for item in (await client.get(collection_path(version, plural)))["items"]:
                spec = item["spec"].get("jobTemplate", item)["spec"]["template"]["spec"]
                if spec.get("schedulerName") in schedulers and "completionTime" not in item.get("status", {}):
                    found.append(f"{plural[:-1]} {item['metadata']['namespace']}/{item['metadata']['name']}")
    return found
