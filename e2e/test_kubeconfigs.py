"""Given the same files and variables, Berth reaches the cluster that kubectl does, as the same user."""

import json
import os
import select
import socket
import socketserver
import subprocess
import sys
import threading
from base64 import b64encode
from contextlib import suppress

import pytest
import yaml

from e2e.harness import Cluster, condition_of, until
from extender.sandbox.cluster import Sandbox
from extender.sandbox.objects import custom
from extender.sandbox.processes import free_port

WHO_AM_I = """
import asyncio, json
from extender.kube.api.access import Access
from extender.kube.api.client import connect

async def main():
    async with connect(Access()) as client:
        for _ in range(2):
            reply = await client.send("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
        print(reply.decode())

asyncio.run(main())
"""
PLUGIN = """#!/bin/sh
echo "please log in" >&2
echo $KUBERNETES_EXEC_INFO >> "$(dirname "$0")/asked"
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {'"$1"'}}'
exit $STATUS
"""


@pytest.fixture(scope="module")
def plane():
    with Sandbox() as box:
        box.install_crds()
        yield box


@pytest.fixture
def write(plane, tmp_path):
    """Write a kubeconfig whose context, cluster and user all have the file's name. A field of None is left out."""

    def write(name, user=None, cluster=None, **top):
        cluster = {"server": plane.api.url, "certificate-authority": str(plane.ca)} | (cluster or {})
        user = {"token": plane.token} | (user or {})
        config = {
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": {key: value for key, value in cluster.items() if value}}],
            "users": [{"name": name, "user": {key: value for key, value in user.items() if value}}],
        }
        (tmp_path / name).write_text(yaml.safe_dump(config | top))
        return tmp_path / name

    return write


def run(words, files, **variables):
    """With no other variables, and in a folder that is not the files'."""
    environment = {"KUBECONFIG": os.pathsep.join(map(str, files)), "HOME": str(files[0].parent)} | variables
    return subprocess.run(words, env=environment, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, text=True)


def berth(*words):
    return [sys.executable, "-m", "extender", *words]


def both(plane, files, **variables):
    kubectl = [plane.bin / "kubectl", "auth", "whoami", "-ojson"]
    return [run(words, files, **variables) for words in (kubectl, [sys.executable, "-c", WHO_AM_I])]


def user_of_both(plane, files, **variables):
    kubectl, own = both(plane, files, **variables)
    assert (kubectl.returncode, own.returncode) == (0, 0), kubectl.stderr + own.stderr
    user = json.loads(own.stdout)["status"]["userInfo"]
    assert user == json.loads(kubectl.stdout)["status"]["userInfo"]
    return user


def plugin(folder, reply, status=0, **fields):
    (folder / "plugin").write_text(PLUGIN)
    (folder / "plugin").chmod(0o700)
    given = {
        "command": "./plugin",
        "args": [json.dumps(reply)[1:-1]],
        "env": [{"name": "STATUS", "value": str(status)}],
    }
    return {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "IfAvailable"} | given | fields


def test_the_first_current_context_wins_and_empty_files_are_skipped(plane, write, tmp_path):
    (tmp_path / "empty").touch()
    unset = write("unset", **{"current-context": ""})
    files = [tmp_path / "empty", tmp_path / "absent", unset, write("staging", {"as": "s"}), write("prod", {"as": "p"})]
    assert user_of_both(plane, files)["username"] == "s"


def test_the_first_file_to_define_a_user_wins_and_its_paths_start_there(plane, write, tmp_path):
    (folder := tmp_path / "other").mkdir()
    (folder / "token").write_text(plane.token + "\n")
    user = {"token": "outdated", "tokenFile": "token", "as": "first"}
    (folder / "users").write_text(yaml.safe_dump({"users": [{"name": "main", "user": user}]}))
    assert user_of_both(plane, [folder / "users", write("main", {"as": "second"})])["username"] == "first"


def test_impersonation_carries_groups_uid_and_extras(plane, write):
    posing = {"as": "ann", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"acme.com/team": ["one", "two"]}}
    assert user_of_both(plane, [write("posing", posing)]) == {
        "username": "ann",
        "uid": "7",
        "groups": ["a", "b", "system:authenticated"],
        "extra": {"acme.com/team": ["one", "two"]},
    }


def test_an_exec_plugin_is_found_beside_its_file_is_heard_and_is_told_of_the_cluster(plane, write, tmp_path):
    user = {"token": None, "exec": plugin(tmp_path, {"token": plane.token}, provideClusterInfo=True)}
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "lab"}}
    done = both(plane, [write("exec", user, {"extensions": [extension]})], PATH=os.defpath)
    assert [(each.returncode, each.stderr) for each in done] == [(0, "please log in\n")] * 2
    by_kubectl, by_berth = map(json.loads, (tmp_path / "asked").read_text().splitlines())
    assert by_berth == by_kubectl
    assert by_berth["spec"]["cluster"]["certificate-authority-data"] == b64encode(plane.ca.read_bytes()).decode()


def test_an_exec_plugin_runs_again_once_its_token_has_expired(plane, write, tmp_path):
    user = {
        "token": None,
        "exec": plugin(tmp_path, {"token": plane.token, "expirationTimestamp": "2001-01-01T00:00:00Z"}),
    }
    done = run([sys.executable, "-c", WHO_AM_I], [write("exec", user)], PATH=os.defpath)
    assert (done.returncode, done.stderr.count("please log in")) == (0, 3)


def test_a_token_comes_before_an_exec_plugin(plane, write, tmp_path):
    assert user_of_both(plane, [write("exec", {"exec": plugin(tmp_path, {}, status=1)})])["username"] == "admin"


@pytest.fixture
def tunnel(plane):
    """A CONNECT proxy that leads to the sandbox whatever it is asked for, and keeps each request."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.server.requests.append(self.request.recv(1 << 16).decode())
            port = int(plane.api.url.rpartition(":")[2])
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)) as upstream:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {self.request: upstream, upstream: self.request}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads, server.requests = True, []
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("host", "no_proxy", "is_proxied"),
    [
        # Linux takes 0.0.0.0 for loopback, and kubectl does not.
        ("0.0.0.0", "", True),
        ("0.0.0.0", "example.com, 0.0.0.0/8", False),
        ("0.0.0.0", "0.0.0.0:1", True),
        ("127.0.0.1", "", False),
    ],
)
def test_https_proxy_and_no_proxy_are_obeyed(plane, write, tunnel, host, no_proxy, is_proxied):
    cluster = {"server": plane.api.url.replace("127.0.0.1", host), "tls-server-name": "localhost"}
    user_of_both(plane, [write("far", cluster=cluster)], HTTPS_PROXY=tunnel.url, NO_PROXY=no_proxy)
    assert {"kubectl" if "Go-http" in each else "berth" for each in tunnel.requests} == (
        {"kubectl", "berth"} if is_proxied else set()
    )


def test_the_operator_too_goes_through_proxy_url_and_impersonates(plane, write, tunnel):
    server = {"server": f"https://127.0.0.2:{free_port()}", "tls-server-name": "localhost", "proxy-url": tunnel.url}
    cluster = Cluster(plane, "operator")
    cluster.kubectl("create", "serviceaccount", "weak")
    cluster.kubectl("create", "clusterrole", "pose", "--verb=impersonate", "--resource=users,groups")
    cluster.kubectl("create", "clusterrolebinding", "pose", "--clusterrole=pose", "--serviceaccount=operator:weak")
    token = cluster.kubectl("create", "token", "weak").strip()
    plane.start_berth(
        kubeconfig=write("far", {"token": token, "as": "ann", "as-groups": ["a", "system:masters"]}, server)
    )
    policy = cluster.create(custom("PlacementPolicy", "default"))
    until(lambda: condition_of(cluster.read(policy), "Valid"), "the policy's status")
    plane.stop("berth")
    assert token not in "".join(tunnel.requests)


@pytest.mark.parametrize(
    "words",
    [
        ["drain", "--selector=pool=a", "--no-wait"],
        ["reserve", "r", "--nodes=1", "--for=1h", "--owners=run=big", "--dry-run"],
    ],
)
def test_a_command_that_writes_names_its_cluster_on_standard_error(plane, write, words):
    elsewhere = write("prod", cluster={"server": f"https://127.0.0.1:{free_port()}"})
    done = run(berth(*words, "-o", "json"), [write("staging"), elsewhere])
    assert f"Cluster: {plane.api.url} (context staging)" in done.stderr.splitlines()
    assert json.loads(done.stdout)["apiVersion"] == "berth.dev/v1alpha1"


def test_a_failing_exec_plugin_stops_the_command(write, tmp_path):
    config = write("exec", {"token": None, "exec": plugin(tmp_path, {}, status=3)})
    done = run(berth("timeline"), [config], PATH=os.defpath)
    assert (done.returncode, done.stderr.splitlines()[0]) == (1, "please log in")
    assert done.stderr.endswith("plugin ended with status 3\n")
