"""Writes to MaintenanceWindows."""

from extender.kube.api.client import Client
from extender.kube.kinds import WINDOWS
from extender.kube.wire import Manifest
from extender.model.maintenance import Progress, Turn, Window
from extender.model.times import format_time


async def write_window_status(client: Client, window: Window) -> None:
    patch = {"metadata": {"uid": window.uid}, "status": _status_of(window.progress)}
    await client.patch(f"{WINDOWS.path}/{window.name}/status", patch)


def _status_of(progress: Progress) -> Manifest:
    return {
        "phase": progress.phase,
        "message": progress.message,
        "observedGeneration": progress.generation,
        "nodes": [_entry(turn) for turn in progress.turns],
    }


def _entry(turn: Turn) -> Manifest:
    since = turn.since and format_time(turn.since)
    details = {
        "blockedBy": turn.blocked_by,
        "message": turn.message,
        "since": since,
        "bootID": turn.boot_id,
        "accelerators": dict(turn.accelerators),
    }
    return {"name": turn.node, "state": turn.state, **{key: value for key, value in details.items() if value}}
