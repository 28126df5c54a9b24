"""The image, built and run with buildah. It needs root, and a base image named in BERTH_BASE_IMAGE."""

import os
import signal
import subprocess

import pytest

from e2e.harness import ROOT, Cluster
from extender.sandbox.cluster import Sandbox, answers
from extender.sandbox.objects import node

PROBE = """
import importlib.util, os, zoneinfo
print(os.getuid(), zoneinfo.ZoneInfo("Asia/Tokyo"))
print(importlib.util.find_spec("rattler"), os.access("/opt/berth", os.W_OK))
"""


@pytest.mark.skipif("BERTH_BASE_IMAGE" not in os.environ, reason="set BERTH_BASE_IMAGE to build the image with buildah")
def test_berth_runs_from_the_image_as_non_root_and_places_a_pod():
    trust = ["--volume=/etc/ssl/certs:/etc/ssl/certs:ro", "--env=PIP_CERT=/etc/ssl/certs/ca-certificates.crt"]
    base = f"--build-arg=BASE={os.environ['BERTH_BASE_IMAGE']}"
    subprocess.run(["buildah", "build", base, *trust, "--tag=berth-test", ROOT], check=True)
    container = subprocess.check_output(["buildah", "from", "berth-test"], text=True).strip()
    try:
        with Sandbox() as box:
            box.folder.chmod(0o755)
            run = ["buildah", "run", f"--volume={box.folder}:{box.folder}:ro", container, "--"]
            facts = subprocess.check_output([*run, "python3", "-c", PROBE], text=True)
            assert facts.split() == ["65532", "Asia/Tokyo", "None", "False"]
            box.install_crds()
            berth = box.run(
                "berth", *run, "berth", "serve", f"--kubeconfig={box.kubeconfig}", f"--listen={box.berth_address}"
            )
            berth.wait_until(lambda: answers(f"{box.berth_url}/readyz"))
            box.start_berth_scheduler()
            cluster = Cluster(box, "test")
            cluster.add_nodes(node("a"))
            assert cluster.run("p") == "a"
            berth.stop(signal.SIGTERM)  # buildah passes this on, as it could not SIGKILL
    finally:
        subprocess.run(["buildah", "rm", container], check=True)
