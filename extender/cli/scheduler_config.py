"""`berth scheduler-config`."""

from urllib.parse import urlsplit

import yaml

from extender.kube.install.scheduler_config import scheduler_config
from extender.model.errors import InputError, quoted


def run_scheduler_config(*, url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise InputError(f"--url: {quoted(url)} is not a URL; write it like http://127.0.0.1:8888")
    print(yaml.safe_dump(scheduler_config(url), sort_keys=False), end="")
