import numpy as np
import pytest

from extender.model.events import Deleted
from extender.model.pod import Pod
from extender.model.selectors import Taint
from extender.placement.framework import pod_context
from extender.placement.scoring.order import bin_pack_score
from tests.builders import JOB, cluster, node, pod, policy, ranking, see, where


def test_cpu_then_memory():
    nodes = [node("a", cpu=11, memory=1024), node("b", cpu=1, memory=3), node("c", cpu=1, memory=2)]
    assert ranking(cluster(*nodes, policy(order=["CPU", "Memory"])), pod(cpu=0)) == ["c", "b", "a"]


def test_disk():
    nodes = [node("a", more={"ephemeral-storage": 9}), node("b", more={"ephemeral-storage": 5})]
    assert ranking(cluster(*nodes, policy(order=["Disk"])), pod()) == ["b", "a"]


def test_nodes_without_revocable_cpu_come_last():
    nodes = [node(name, more={"kubernetes.io/batch-cpu": n}) for name, n in [("a", 0), ("b", 24), ("c", 23)]]
    assert ranking(cluster(*nodes, policy(order=["RevocableCPU"])), pod()) == ["c", "b", "a"]


@pytest.mark.parametrize(("size", "score"), [(8, 18), (4, 13.675), (0, 0)])
def test_bin_pack_scores(size, score):
    context = pod_context(cluster(node("a", cpu=8, memory=8)), pod(cpu=size, memory=size), now=0)
    assert bin_pack_score(context, np.array([0]))[0] == pytest.approx(score, abs=0.001)


@pytest.mark.parametrize(("key", "first"), [("BinPack", "b"), ("Spread", "a"), ("Fragmentation", "a")])
def test_packing_spreading_and_no_accelerators(key, first):
    assert where(cluster(node("a"), node("b"), pod(on="b"), policy(order=[key])), pod()) == first


def test_fragmentation_keeps_cpu_beside_free_gpus():
    state = cluster(node("a", cpu=8, gpus=1), node("b", cpu=32, gpus=1))
    assert where(state, pod(cpu=6)) == "a"
    see(state, pod(cpu=4, gpus=1))
    assert where(state, pod(cpu=6)) == "b"


def test_random_is_seeded_by_the_pod():
    state = cluster(*(node(f"n{i}") for i in range(10)), policy(order=["Random"]))
    assert where(state, pod("p")) == where(state, pod("p")) == ranking(state, pod("p"))[0]
    assert len({where(state, pod(f"p{i}")) for i in range(100)}) == 10


def test_log2_ranks_a_sample_of_six_among_64():
    state = cluster(*(node(f"n{i:02}", cpu=i + 1) for i in range(64)), policy(order=["CPU"], limit="Log2"))
    picks = [int(where(state, pod(f"p{i}"))[1:]) for i in range(1000)]
    assert np.mean(picks) == pytest.approx(65 / 7 - 1, abs=0.6)  # the least of 6 drawn from 64
    assert where(state, pod("p")) == ranking(state, pod("p"))[0]


def test_a_soft_taint_outranks_order():
    state = cluster(node("a", taints=(Taint("k", "PreferNoSchedule"),)), node("b"), pod(on="a"))
    assert ranking(state, pod()) == ["b", "a"]


@pytest.mark.parametrize(
    ("before", "after"),
    [({"name": "db"}, {"name": "db"}), ({"controller": JOB, "index": "3"}, {"controller": JOB, "index": "3"})],
)
def test_a_pod_returns_to_its_last_node(before, after):
    state = cluster(node("a"), node("b"), pod(on="a"), pod(uid="old", on="b", **before))
    state.apply(Deleted(Pod, "old"))
    assert where(state, pod(**after)) == "b"
    assert where(state, pod(controller=JOB, index="4")) == "a"
