import pytest
from msgspec.structs import replace

from extender.model.records import DaemonSet
from extender.model.selectors import ZONE
from extender.placement.stack import place
from tests.builders import DAEMON_SET, REPLICA_SET, cluster, gang, node, planned, pod, policy, ranking, see, where

BY_RACK = policy(topology=["rack"])


def striped(count, racks=3):
    """Neighbours by name are in different racks."""
    return [node(f"n{number:03}", cpu=64, gpus=8, labels={"rack": f"r{number % racks}"}) for number in range(count)]


def run(state, asking):
    name = where(state, asking)
    see(state, replace(asking, node=name))
    return state.nodes.get(name).labels["rack"]


@pytest.mark.parametrize(
    ("policies", "berth", "racks"),
    [
        pytest.param([], {}, 3, id="with no topology they break every rack"),
        pytest.param([BY_RACK], {}, 2, id="with it they leave one whole"),
        pytest.param([BY_RACK, policy("other")], {"policy": "other"}, 2, id="also under another policy"),
    ],
)
def test_sixty_small_pods_and_then_a_gang_that_needs_a_rack(policies, berth, racks):
    state = cluster(*policies, *striped(12))
    assert len({run(state, pod(gpus=1, berth=berth)) for _ in range(60)}) == racks
    see(state, *gang(4, gpus=8, berth={"gang-topology": "rack"}))
    assert bool(planned(state)) == (racks == 2)


def test_a_pod_takes_the_rack_with_the_fewest_idle_nodes():
    busy = [pod(gpus=8, on=name) for name in ("n001", "n002", "n005")]
    state = cluster(BY_RACK, *striped(9), *busy)
    assert where(state, pod(gpus=8)) == "n008"
    assert ranking(state, pod(gpus=8)) == ["n008", "n004", "n007", "n000", "n003", "n006"]


def test_a_daemon_does_not_break_a_rack():
    daemon = DaemonSet(DAEMON_SET.uid, "default"), pod(on="n000", controller=DAEMON_SET)
    state = cluster(BY_RACK, *striped(6), *daemon, pod(gpus=8, on="n002"))
    assert where(state, pod(gpus=8)) == "n005"


def test_a_whole_rack_in_a_broken_block_comes_before_a_whole_block():
    nodes = [node(name, labels={"block": name[0], "rack": name[1]}) for name in ("a1", "b1", "b2")]
    assert where(cluster(policy(topology=["block", "rack"]), *nodes, pod(cpu=8, on="b1")), pod()) == "b2"


def test_replicas_still_spread_over_zones():
    nodes = [node(name, labels={"rack": name[0], ZONE: name[0]}) for name in ("a1", "a2", "b1", "b2")]
    state = cluster(BY_RACK, *nodes)
    assert {run(state, pod(controller=REPLICA_SET)) for _ in range(2)} == {"a", "b"}


def test_a_pod_is_steered_to_a_broken_rack_outside_the_sample():
    nodes = striped(200, racks=2)
    state = cluster(BY_RACK, *nodes, pod(gpus=1, on="n001"))
    assert place(state, pod(gpus=1), [each.name for each in nodes[::2]], 0).steer_to == "n001"
