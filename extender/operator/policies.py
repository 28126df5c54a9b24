"""kopf's handler for PlacementPolicies: it validates each, and reports the result."""

import time
from typing import Any

import kopf

from extender.kube.decode.policies import read_rules
from extender.model.errors import InputError
from extender.model.times import format_time


def validate_policy(body: kopf.Body, patch: kopf.Patch) -> None:
    spec, status = dict(body.spec), body.status
    try:
        read_rules(spec)
    except InputError as error:
        kept = "lastValid" in status
        consequence = "The last valid spec stays in force." if kept else "Pods that name this policy wait."
        condition = _condition(body, "False", "Invalid", f"{str(error).rstrip('.')}. {consequence}".replace("?.", "?"))
    else:
        condition = _condition(body, "True", "Valid", "The spec is in force.")
        if status.get("lastValid") != spec:
            patch.status["lastValid"] = _replacing(status.get("lastValid", {}), spec)
    if status.get("conditions") != [condition]:
        patch.status["conditions"] = [condition]
        if condition["status"] == "False":
            kopf.warn(body, reason="Invalid", message=condition["message"])


def _condition(body: kopf.Body, status: str, reason: str, message: str) -> dict[str, Any]:
    unchanged = [old for old in body.status.get("conditions", ()) if old["status"] == status]
    return {
        "type": "Valid",
        "status": status,
        "reason": reason,
        "message": message,
        "observedGeneration": body.meta["generation"],
        "lastTransitionTime": unchanged[0]["lastTransitionTime"] if unchanged else format_time(int(time.time())),
    }


def _replacing(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """A merge patch keeps the keys that it does not name, at every depth."""
    nested = {
        key: _replacing(old[key], value)
        for key, value in new.items()
        if isinstance(value, dict) and isinstance(old.get(key), dict)
    }
    return dict.fromkeys(old) | new | nested
