"""Berth's tasks go on, whoever it runs as and whatever the API server answers."""

import subprocess
import sys

import pytest

from e2e.chart import LEASE, Replica
from e2e.harness import condition_of, until
from extender.sandbox.objects import custom
from extender.sandbox.processes import free_port

NAMELESS = ["unshare", "--map-user=65532", "env", "-u", "USER", "-u", "LOGNAME", "-u", "LNAME", "-u", "USERNAME"]
BROKEN = """
import kopf
from extender.cli.main import main
from extender.kube.api.watch import Watch
from extender.operator import kopf_thread
from extender.operator.executor import Executor

async def die(*_, **__):
    raise RuntimeError("a bug")

kopf_thread._GIVE_UP_AFTER = 1
{task} = die
main()
"""


def test_a_policy_gets_its_status_when_berths_user_has_no_name(cluster):
    if subprocess.run([*NAMELESS, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not let a process have a user of its own")
    box = cluster.box
    Replica(box, "berth", box.berth_address, NAMELESS).start_berth(box.account)
    policy = cluster.create(custom("PlacementPolicy", "default"))
    until(lambda: condition_of(cluster.read(policy), "Valid"), "the policy's status")


def test_kopf_is_started_again_only_when_one_of_its_tasks_dies(cluster, proxy):
    log = cluster.box.processes["berth"].log
    cluster.status(cluster.create(custom("PlacementPolicy", "before")))
    polls = proxy.requests.count(("GET", LEASE))  # Berth asks twice a second, and a restart takes one
    until(lambda: proxy.requests.count(("GET", LEASE)) > polls + 4)
    assert "kopf has stopped" not in log.read_text()
    fault = proxy.add("GET", "placementpolicies", status=400, times=1000)
    proxy.cut_watches("drop")
    until(lambda: "kopf has stopped, and is being started again" in log.read_text(), log.read_text)
    fault.times = 0
    policy = cluster.create(custom("PlacementPolicy", "after"))
    until(lambda: condition_of(cluster.read(policy), "Valid"), "the policy's status")
    log.write_text("")  # kopf has logged why it died


@pytest.mark.parametrize("task", ["Watch.run", "Executor.run", "kopf.spawn_tasks"])
def test_a_task_that_cannot_be_started_again_ends_the_process(box, task):
    flags = [f"--listen=127.0.0.1:{free_port()}", f"--kubeconfig={box.kubeconfig}"]
    words = [sys.executable, "-c", BROKEN.format(task=task), "serve", *flags]
    done = subprocess.run(words, capture_output=True, text=True, timeout=45)
    assert (done.returncode, "a bug" in done.stdout + done.stderr) == (1, True)
