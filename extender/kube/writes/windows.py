"""Writes to MaintenanceWindows."""

from extender.kube.wire import Manifest
from extender.model.maintenance import Progress, Turn
from extender.model.times import format_time


def status_of(progress: Progress) -> Manifest:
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
