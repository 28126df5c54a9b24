"""Berth's model of kube-scheduler's filters, against the real ones."""

import asyncio
import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from e2e.harness import condition_of, until
from extender.kube.api.access import Access
from extender.kube.api.client import connect
from extender.kube.feed import Feed
from extender.kube.install.scheduler_config import scheduler_config
from extender.model.selectors import HOSTNAME, ZONE
from extender.sandbox.objects import node, pod
from extender.state.cluster import State
from tests.builders import feasible

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
EFFECTS = ["NoSchedule", "NoExecute", "PreferNoSchedule"]


@pytest.fixture
def offers(cluster):
    """What a kube-scheduler named `recorded` offers for each pod, to an extender that refuses all."""
    seen = {}

    class Recorder(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            seen[request["Pod"]["metadata"]["name"]] = set(request["NodeNames"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"NodeNames": []}')

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        config = scheduler_config(f"http://127.0.0.1:{server.server_port}")
        config["profiles"][0]["schedulerName"] = "recorded"
        yield seen, lambda: cluster.box.start_scheduler("recorded", config)
        cluster.box.stop("recorded")
        server.shutdown()


def random_node(rng, name):
    labels = {ZONE: rng.choice("abc"), "gen": rng.choice(["1", "2", "10", "x"]), "disk": rng.choice(["ssd", "hdd"])}
    taints = [{"key": k, "value": rng.choice("xy"), "effect": rng.choice(EFFECTS)} for k in "st" if rng.random() < 0.2]
    labels = {key: value for key, value in labels.items() if rng.random() < 0.85}
    room = {"cpu": rng.choice([2, 4, "7910m"]), "memory": rng.choice(["4Gi", "8G"]), "gpus": rng.choice([0, 2, 4])}
    return node(name, **room, labels=labels, taints=taints, unschedulable=rng.random() < 0.1)


def random_term(rng):
    choices = [
        {"key": ZONE, "operator": rng.choice(["In", "NotIn"]), "values": rng.sample("abc", 2)},
        {"key": "gen", "operator": rng.choice(["Gt", "Lt"]), "values": ["2"]},
        {"key": "disk", "operator": rng.choice(["Exists", "DoesNotExist"])},
    ]
    by_name = {"key": "metadata.name", "operator": rng.choice(["In", "NotIn"]), "values": ["n3"]}
    return {"matchExpressions": rng.sample(choices, rng.randint(0, 2)), "matchFields": [by_name] * (rng.random() < 0.1)}


def random_pod(rng, name, **spec):
    def sometimes(value, otherwise=None, chance=0.25):
        return value if rng.random() < chance else otherwise

    def init(number):
        container = {"name": f"i{number}", "image": "x", "resources": {"requests": {"cpu": rng.choice(["250m", "2"])}}}
        return container | sometimes({"restartPolicy": "Always"}, {}, 0.5)

    tolerations = [
        {"operator": "Exists"},
        {"key": "s", "operator": "Exists", "effect": rng.choice(EFFECTS)},
        {"key": "t", "value": rng.choice("xy")},
    ]
    averse = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": rng.choice("pqr")}}}
    affinity = {
        "nodeAffinity": sometimes({REQUIRED: {"nodeSelectorTerms": [random_term(rng), random_term(rng)]}}, chance=0.4),
        "podAntiAffinity": sometimes({REQUIRED: [averse]}),
    }
    volume = {"name": "v", "persistentVolumeClaim": {"claimName": rng.choice("abc")}}
    made = pod(
        name,
        cpu=rng.choice(["100m", 1, "1.5"]),
        memory=rng.choice(["0", "1Gi", "2G"]),
        gpus=rng.choice([0, 0, 1, 2]),
        labels={"app": rng.choice("pqrs")},
        affinity=affinity,
        nodeSelector=sometimes({"disk": "ssd"}),
        tolerations=rng.sample(tolerations, rng.randint(0, 2)),
        initContainers=[init(number) for number in range(sometimes(2, 0))],
        volumes=sometimes([volume]),
    )
    port = {"containerPort": 80, "hostPort": 80, "protocol": rng.choice(["TCP", "UDP"])}
    made["spec"]["containers"][0]["ports"] = sometimes([port | {"hostIP": rng.choice(["", "0.0.0.0", "127.0.0.2"])}])
    made["spec"] |= spec
    return made


def add_volume(cluster, zone):
    name, shared = f"{cluster.namespace}-{zone}", {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    where = {
        "required": {"nodeSelectorTerms": [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}]}
    }
    volume = {"capacity": {"storage": "1Gi"}, "local": {"path": "/data"}, "nodeAffinity": where, **shared}
    wanted = {"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}, **shared}
    cluster.create({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": volume})
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": zone}, "spec": wanted}
    cluster.create(claim)
    until(lambda: cluster.read(claim)["status"]["phase"] == "Bound")


async def snapshot(kubeconfig):
    state = State()
    async with connect(Access(str(kubeconfig))) as client:
        await Feed(client, state.apply).snapshot()
    return state


@pytest.mark.parametrize("seed", [1, 2])
def test_feasible_nodes_are_those_that_kube_scheduler_offers(cluster, offers, seed):
    rng, (offered, start_scheduler) = random.Random(seed), offers
    cluster.add_nodes(*(random_node(rng, f"n{i}") for i in range(40)))
    for zone in "abc":
        add_volume(cluster, zone)
    stays = {"tolerations": [{"operator": "Exists"}]}
    cluster.create_at_once([random_pod(rng, f"r{i}", nodeName=f"n{rng.randrange(40)}", **stays) for i in range(45)])
    cluster.create_at_once([random_pod(rng, f"p{i}", schedulerName="recorded") for i in range(200)])
    start_scheduler()
    until(
        lambda: sum(bool(condition_of(p, "PodScheduled").get("reason")) for p in cluster.items("pods").values()) == 200
    )

    state = asyncio.run(snapshot(cluster.box.kubeconfig))
    modelled = {each.name: feasible(state, each) for each in state.pods.values() if each.scheduler == "recorded"}
    assert modelled == {f"p{i}": offered.get(f"p{i}", set()) for i in range(200)}
    assert len({frozenset(nodes) for nodes in modelled.values()}) > 100
