"""The control plane's programs, fetched once from conda-forge."""

import asyncio
import fcntl
import os
import sys
from pathlib import Path

KUBERNETES = "1.34"


class SandboxError(Exception):
    """The sandbox cannot start, or one of its programs has failed."""


def control_plane(version: str = KUBERNETES) -> Path:
    """The folder that holds etcd, kube-apiserver, kube-controller-manager, kube-scheduler and kubectl."""
    specs = [f"kubernetes-server {version}.*", f"kubernetes-client {version}.*", "etcd"]
    return installed(f"kubernetes-{version}", specs)


def installed(name: str, specs: list[str]) -> Path:
    """The `bin` folder of a cached environment with these packages."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "berth"
    cache.mkdir(parents=True, exist_ok=True)
    prefix = cache / name
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            print(f"Fetching {', '.join(specs)} from conda-forge into {prefix}", file=sys.stderr)
            asyncio.run(_install(specs, prefix, cache / "packages"))
            (prefix / ".complete").touch()
    return prefix / "bin"


async def _install(specs: list[str], prefix: Path, packages: Path) -> None:
    import rattler  # slow to import, and needed only once

    try:
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, cache_dir=packages, show_progress=True)
    except Exception as error:  # rattler's errors share no base class
        raise SandboxError(f"cannot fetch {', '.join(specs)} from conda-forge: {error}") from None
