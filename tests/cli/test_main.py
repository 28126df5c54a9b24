import os
import subprocess
import sys
from pathlib import Path

import pytest

SLOW = {"aiohttp", "asyncio", "jinja2", "kopf", "kubernetes", "numpy", "prometheus_client", "re2", "uvloop", "yaml"}
COMPLETING = {"_BERTH_COMPLETE": "complete_bash", "COMP_WORDS": "berth timeline --ht", "COMP_CWORD": "2"}


@pytest.mark.parametrize(
    ("program", "words", "environment", "printed"),
    [
        ("berth", ["--help"], {}, "scheduler-config"),
        ("berth", ["serve", "--help"], {}, "Run the extender"),
        ("berth", [], COMPLETING, "--html"),
        ("kubectl_complete-berth", ["timeline", "--ht"], {}, "--html"),
    ],
    ids=["help", "a command's help", "the shell's completion", "kubectl's completion"],
)
def test_help_and_completion_load_no_slow_library(program, words, environment, printed):
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name(program), *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert printed in done.stdout
    assert "typer" in loaded
    assert loaded & SLOW == set()
