"""Posting Events."""

import time
import zlib
from http import HTTPStatus

from extender.kube.api.client import ApiError, Client
from extender.kube.api.resource import collection_path
from extender.model.times import format_time

_LONGEST_NOTE = 1024


async def post_warning(client: Client, subject: dict[str, str], reason: str, message: str, once_for: str = "") -> None:
    """With `once_for`, the Event has a name that a restarted Berth would give it too."""
    now = format_time(int(time.time()))
    prefix = f"{subject['name'][:200].rstrip('.-')}-"
    name = f"{prefix}{zlib.crc32(f'{reason}/{once_for}'.encode()):08x}"
    event = {
        "metadata": {"name": name} if once_for else {"generateName": prefix},
        "involvedObject": subject,
        "type": "Warning",
        "reason": reason,
        "message": message[:_LONGEST_NOTE],
        "source": {"component": "berth"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    try:
        await client.send("POST", collection_path("v1", "events", subject.get("namespace", "default")), event)
    except ApiError as error:
        if not (once_for and error.status == HTTPStatus.CONFLICT):
            raise
