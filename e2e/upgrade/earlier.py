"""The commit from which the tests upgrade."""

import subprocess

import pytest

from e2e.harness import ROOT

EARLIER = "30f4c29"


def check_out_earlier(folder):
    """Its files, from git's history."""
    archive = subprocess.run(["git", "archive", EARLIER], cwd=ROOT, capture_output=True)
    if archive.returncode:
        advice = f"This test needs commit {EARLIER}. In a shallow clone, run `git fetch --unshallow`."
        pytest.fail(f"{advice}\n{archive.stderr.decode()}", pytrace=False)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder
