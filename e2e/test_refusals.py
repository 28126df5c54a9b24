"""Refusals, steering and waking."""

import pytest

from e2e.harness import until
from extender.sandbox.objects import custom, node, pod


@pytest.mark.parametrize(
    ("key", "text", "cause"),
    [("constraints", "gpu regex a", "did you mean 'regexp'"), ("balanse", "zone", "did you mean 'berth.dev/balance'")],
)
def test_a_bad_annotation_keeps_only_that_pod_pending_until_corrected(cluster, key, text, cause):
    cluster.add_nodes(node("a"))
    bad = cluster.create(pod("bad", berth={key: text}))
    assert f"berth.dev/{key}" in cluster.refused("bad", cause)
    assert cluster.run("good") == "a"
    cluster.api.patch(bad, {"metadata": {"annotations": {f"berth.dev/{key}": None}}})
    assert cluster.bound("bad") == "a"


def test_a_pod_that_fits_no_node_is_told_of_its_bad_annotation(cluster):
    cluster.add_nodes(node("a"))
    cluster.create(pod("huge", cpu=99, berth={"polcy": "x"}))
    cluster.told("huge", "did you mean 'berth.dev/policy'")


def test_a_pod_refused_by_berth_alone_is_told_that_no_autoscaler_helps(cluster):
    cluster.add_nodes(node("a"))
    cluster.create(pod("p", berth={"drivers": "kata"}))
    cluster.told("p", "No autoscaler will add a node")


def test_a_pod_refused_before_a_restart_is_woken_after_it(cluster):
    cluster.add_nodes(node("a"))
    cluster.create(pod("p", berth={"policy": "late"}))
    cluster.refused("p", "no PlacementPolicy 'late'")
    cluster.box.stop("berth")
    cluster.create(custom("PlacementPolicy", "late"))
    cluster.restart_berth()
    assert cluster.bound("p") == "a"


@pytest.mark.parametrize("size", [3, 3000])
def test_refusals_are_counted_and_make_no_hot_loop(own_cluster, size):
    cluster = own_cluster
    cluster.add_nodes(*(node(f"n{i}", labels={"tier": "x"} if i % 3 else {}) for i in range(size)))
    cluster.run("once-all-are-seen", nodeSelector={"kubernetes.io/hostname": f"n{size - 1}"})
    cluster.create(pod("p", berth={"constraints": "tier is_set\ntier = y"}))
    cluster.refused("p", f"{size // 3} node(s) didn't meet the pod's constraint 'tier is_set'")
    assert f"{size // 3 * 2} node(s) didn't meet the pod's constraint 'tier = y'" in cluster.kubectl(
        "describe", "pod/p"
    )
    # A loop would run hundreds of cycles while another pod runs its course.
    cluster.create(pod("clock", run_for=3, nodeName="n0"))
    until(lambda: cluster.pod("clock")["status"]["phase"] == "Succeeded")
    assert 1 <= cluster.metric("berth_refusals_total", reason="constraint") <= 20


def test_the_one_acceptable_node_of_300_is_found_outside_the_sample(cluster):
    cluster.add_nodes(*(node(f"n{i}") for i in range(300)))
    before = cluster.metric("berth_refusals_total", reason="steered")
    for number in range(6):
        assert cluster.run(f"p{number}", berth={"constraints": "metadata.name = n299"}) == "n299"
    assert cluster.metric("berth_refusals_total", reason="steered") > before


def test_a_node_that_kube_scheduler_rejects_is_dropped_for_another(cluster):
    """Berth does not model so many terms, and would rather pack the pod on `packed`."""
    plain = [node(f"n{i}", labels={"side": "near"}) for i in range(250)]
    cluster.add_nodes(*plain, node("packed", cpu=2, labels={"ok": "1"}), node("z", labels={"ok": "1", "side": "near"}))
    cluster.create(pod("anchor", labels={"app": "anchor"}, nodeName="n0"))
    term = {"topologyKey": "side", "labelSelector": {"matchLabels": {"app": "anchor"}}}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term] * 9}}
    for number in range(3):
        assert cluster.run(f"p{number}", cpu=2, affinity=affinity, berth={"constraints": "ok is_set"}) == "z"


def test_a_pod_with_costly_constraints_is_prepared_between_calls_and_then_placed(cluster):
    cluster.add_nodes(*(node(f"n{i}") for i in range(120)))
    before = cluster.metric("berth_refusals_total", reason="preparing")
    patterns = "\n".join(f"metadata.name regexp ^n77$|{number}x" for number in range(32))
    assert cluster.run("costly", berth={"constraints": patterns}) == "n77"
    assert cluster.metric("berth_refusals_total", reason="preparing") > before


def test_a_pod_past_a_limit_is_told_so(cluster):
    cluster.add_nodes(node("a"))
    cluster.create(pod("p", tolerations=[{"key": f"k{i}", "operator": "Exists"} for i in range(257)]))
    cluster.refused("p", "limit of 256")
