"""Child processes that cannot outlive this one."""

import ctypes
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from extender.sandbox.binaries import SandboxError

_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)


def _die_with_parent() -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


class Process:
    """A program and its log. Start it from the main thread: Linux kills it when the thread that started it ends."""

    def __init__(self, command: Sequence[object], log: Path, env: Mapping[str, str] | None = None) -> None:
        self.log = log
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                # In a session of its own it misses the terminal's Ctrl-C, so the sandbox can stop things in order.
                start_new_session=True,
                preexec_fn=_die_with_parent,
            )
        self.pid = self._child.pid

    def stop(self, how: signal.Signals = signal.SIGKILL) -> int:
        self._child.send_signal(how)
        return self._child.wait()

    def check(self) -> None:
        if self._child.poll() is not None:
            raise self._failure(f"ended with status {self._child.returncode}")

    def wait_until(self, ready: Callable[[], object], seconds: float = 90) -> None:
        deadline = time.monotonic() + seconds
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {seconds} s")
            time.sleep(0.05)

    def _failure(self, what: str) -> SandboxError:
        tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])
        return SandboxError(f"{self.log.stem} {what}. Its log ends:\n{tail}")


def free_port() -> int:
    """A port on loopback that nothing else will be given soon.

    A connection is left in TIME_WAIT on it, which keeps the kernel from handing the port out again, while a server
    that sets SO_REUSEADDR can still take it.
    """
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        server.accept()[0].close()
        return int(server.getsockname()[1])
