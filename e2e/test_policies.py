"""The PlacementPolicy CRD."""

import pytest

from e2e.harness import condition_of, until
from extender.kube.api.client import ApiError
from extender.sandbox.objects import custom, node, pod


def judged(cluster, policy):
    generation = policy["metadata"]["generation"]
    until(lambda: condition_of(cluster.read(policy), "Valid").get("observedGeneration") == generation)
    return condition_of(cluster.read(policy), "Valid")


def in_force(cluster, constraint):
    """The verdict comes from kopf, whose watch is not the one that placement reads."""
    probe = {"Pod": pod("probe", berth={"drivers": "absent"}), "NodeNames": ["a"]}
    until(lambda: constraint in str(cluster.verb("filter", probe).json()), f"Berth to apply {constraint!r}")


def test_an_edit_applies_and_an_invalid_one_leaves_the_last_in_force(cluster):
    cluster.add_nodes(*map(node, "abc"))
    policy = cluster.create(custom("PlacementPolicy", "default", constraints=["metadata.name = b"]))
    assert judged(cluster, policy)["status"] == "True"
    in_force(cluster, "metadata.name = b")
    assert cluster.run("first") == "b"
    judged(cluster, cluster.api.patch(policy, {"spec": {"constraints": ["metadata.name = c"]}}))
    in_force(cluster, "metadata.name = c")
    assert cluster.run("second") == "c"

    verdict = judged(cluster, cluster.api.patch(policy, {"spec": {"constraints": ["metadata.name regex a"]}}))
    assert verdict["status"] == "False"
    assert "did you mean 'regexp'? The last valid spec stays in force." in verdict["message"]
    assert cluster.run("third", cpu=4) == "c"
    cluster.restart_berth()
    cluster.finish("second")
    cluster.finish("third")
    assert cluster.run("fourth") == "c"
    assert not {"finalizers", "annotations"} & cluster.read(policy)["metadata"].keys()


def test_the_schema_defaults_describes_and_refuses(cluster):
    policy = cluster.create(custom("PlacementPolicy", "plain"))
    assert policy["spec"]["order"] == ["Fragmentation", "BinPack"]
    judged(cluster, policy)
    assert cluster.kubectl("get", "placementpolicies").splitlines()[1].split()[:2] == ["plain", "True"]
    assert "breaks the ties" in cluster.kubectl("explain", "placementpolicy.spec.order")
    with pytest.raises(ApiError, match=r"spec.order.*BinPack"):
        cluster.create(custom("PlacementPolicy", "bad", order=["binpack"]))
