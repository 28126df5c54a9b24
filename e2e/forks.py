"""`python -m extender`, forked from a server that has done the imports, which take a second of CPU each time.

Each is a process of its own, with its own arguments, environment, folder, streams, signals and exit status. They share
one hash seed. A test of how Berth starts or exits should use `subprocess`.
"""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from multiprocessing import connection
from pathlib import Path

from extender.sandbox.processes import Process

_server = multiprocessing.get_context("forkserver")
_server.set_forkserver_preload(["e2e.forks", "e2e.preloaded"])
# An exit status can be read only once, and starting one process reads those of all the others.
_statuses = threading.Lock()


def can_fork(command):
    return list(command[:2]) == [sys.executable, "-m"] and command[2] in ("extender", "extender.sandbox.kubelet")


def run(command, *, input=None, **options):  # noqa: A002
    """Run any command, and capture its text. Berth is forked, unless there are options for `subprocess.run`."""
    if options or not can_fork(command):
        return subprocess.run(command, input=input, capture_output=True, text=True, timeout=120, **options)
    with tempfile.TemporaryDirectory() as folder:
        stdin, stdout, stderr = streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        stdin.write_text(input or "")
        fork = _Fork(command, streams)
        try:
            return subprocess.CompletedProcess(command, fork.wait(120), stdout.read_text(), stderr.read_text())
        finally:
            fork.send_signal(signal.SIGKILL)


class ForkedProcess(Process):
    def __init__(self, command, log):
        self.log = log
        log.touch()
        self._child = _Fork(command, [os.devnull, log, log])
        self.pid = self._child.pid


class _Fork:
    """As much of `subprocess.Popen` as `Process` uses."""

    def __init__(self, command, streams):
        self.args = [str(word) for word in command]
        self._process = _server.Process(target=_become, args=(self.args[2:], streams, dict(os.environ)), daemon=True)
        with _statuses:
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        with _statuses:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        if not connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)


def _become(words, streams, environment):
    os.setsid()
    multiprocessing.current_process().daemon = False  # or it could start no workers
    threading.Thread(target=_die_with_the_tests, daemon=True).start()
    for number, path in enumerate(streams):
        with Path(path).open("ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    sys.stdin = os.fdopen(0)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    sys.argv = words
    runpy.run_module(words[0], run_name="__main__", alter_sys=True)


def _die_with_the_tests():
    multiprocessing.parent_process().join()
    os.kill(os.getpid(), signal.SIGKILL)
