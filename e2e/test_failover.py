"""Outages, failover and credentials."""

import json
import signal
import ssl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
import urllib3
import yaml

from e2e.chart import HOME
from e2e.harness import soon, until
from e2e.replicas import kill, two_replicas
from extender.sandbox.api import Api
from extender.sandbox.objects import booking, custom, node, pod
from extender.sandbox.processes import free_port


def test_killing_the_leader_in_a_burst_loses_nothing_and_overfills_nothing():
    with two_replicas() as (cluster, leader, standby):
        cluster.add_nodes(*(node(f"n{i}", cpu=10, gpus=8) for i in range(20)))
        first = cluster.book("first", count=15, start=soon(3600))
        standby.proxy.paused |= {"pods", "reservations"}
        with ThreadPoolExecutor() as threads:
            threads.submit(cluster.create_at_once, [pod(f"p{i}") for i in range(210)])
            until(lambda: len(cluster.spread()) > 3)
            second = cluster.book("second", count=5, start=soon(3600))
            assert standby.proxy.writes() == []
            kill(leader)
        third = cluster.create(booking("third", start=soon(3600)))
        until(standby.leads)
        standby.proxy.paused.clear()
        until(lambda: cluster.spread()[None] == 10, cluster.spread)
        assert set(cluster.spread().values()) == {10}
        assert [cluster.read(each)["status"] for each in (first, second)] == [first["status"], second["status"]]
        assert cluster.status(third)["phase"] == "Pending"


def test_a_replica_that_leads_again_does_not_act_on_its_old_view():
    with two_replicas() as (cluster, one, two):
        box = cluster.box
        cluster.add_nodes(node("a", gpus=8))
        one.proxy.paused.add("reservations")
        box.processes["one-scheduler"].stop(signal.SIGTERM)
        until(two.leads)
        # Each reads the Lease on its own, twice a second.
        until(lambda: not one.leads(), "the first to step down", seconds=3)
        younger = cluster.book("z-booked-by-two")
        one.start_scheduler(box.account)
        box.processes["two-scheduler"].stop(signal.SIGTERM)
        until(one.leads)
        cluster.create(pod("stranger", gpus=1))
        cluster.refused("stranger", "z-booked-by-two")
        one.proxy.paused.clear()
        assert cluster.book("another")["status"]["phase"] == "Pending"
        assert cluster.read(younger)["status"] == younger["status"]


def test_a_pod_waits_while_berth_is_down_between_filter_and_bind(cluster, proxy):
    cluster.add_nodes(node("a"))
    fault = proxy.add("POST", "/binding", delay=60)
    cluster.create(pod("p"))
    until(lambda: not fault.times)
    cluster.box.stop("berth")
    cluster.refused("p", "connection refused")
    cluster.restart_berth()
    assert cluster.bound("p") == "a"


def test_sigterm_finishes_the_binds_under_way_and_the_log_is_json(cluster, proxy):
    cluster.add_nodes(node("a"))
    fault = proxy.add("POST", "/binding", status=201, passes_on=True, delay=2)
    cluster.create(pod("p"))
    until(lambda: not fault.times)
    berth = cluster.box.processes["berth"]
    assert berth.stop(signal.SIGTERM) == 0
    cluster.told("p", "Successfully assigned")
    assert {json.loads(line)["level"] for line in berth.log.read_text().splitlines()} == {"info"}


def test_handling_goes_on_after_a_token_is_rotated(cluster):
    box, anchor = cluster.box, {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "anchor", "namespace": HOME}}
    lasting = box.berth_token
    box.api.create(anchor)
    short = box.issue_token(boundObjectRef={"apiVersion": "v1", "kind": "Secret", "name": "anchor"})
    config = yaml.safe_load(box.account.read_text())
    config["users"][0]["user"] = {"tokenFile": str(token := box.folder / "token")}
    (box.folder / "rotating").write_text(yaml.safe_dump(config))
    token.write_text(short)
    box.start_berth(kubeconfig=box.folder / "rotating")
    cluster.add_nodes(node("a"))
    token.write_text(lasting)
    cluster.delete(anchor)
    until(lambda: not Api(box.api.url, box.ca, short).has("/version"), "the old token to be refused")
    assert cluster.run("p") == "a"
    assert cluster.status(cluster.create(custom("PlacementPolicy", "late")))["lastValid"]


@pytest.mark.parametrize("address", ["0.0.0.0:1", ":1", "[::]:1"])
def test_the_verbs_are_not_offered_beyond_loopback_without_a_client_ca(address, tmp_path):
    words = [sys.executable, "-m", "extender", "serve", "--listen", address, "--kubeconfig", tmp_path / "none"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, "--client-ca" in done.stderr) == (1, True)


def test_with_a_client_ca_only_its_clients_are_served(cluster, tmp_path):
    box, authority, port = cluster.box, trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    flags = [f"--listen=127.0.0.1:{port}", f"--tls-cert={tmp_path}/server.pem", f"--client-ca={tmp_path}/ca.pem"]
    server = box.run(
        "tls",
        sys.executable,
        "-m",
        "extender",
        "serve",
        *flags,
        "--follow-lease=no/lease",
        f"--kubeconfig={box.kubeconfig}",
    )

    def is_served(issuer):
        context = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        issuer.issue_cert("client").configure_cert(context)
        try:
            return (
                urllib3.PoolManager(ssl_context=context, retries=False)
                .request("GET", f"https://127.0.0.1:{port}/healthz")
                .status
                == 200
            )
        except urllib3.exceptions.HTTPError:
            return False

    server.wait_until(lambda: is_served(authority))
    assert not is_served(trustme.CA())
    box.stop("tls")
