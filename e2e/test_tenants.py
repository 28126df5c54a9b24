"""A tenant with the right to make pods tries to take another namespace's booking."""

import pytest

from e2e.harness import Cluster, until
from extender.sandbox.objects import deployment, node, pod

GUEST = {"interruptible": "true"}


@pytest.fixture
def tenant(cluster):
    cluster.add_nodes(node("a", gpus=8))
    cluster.book("theirs", slots=[{"wholeNode": True}])
    tenant = Cluster(cluster.box, f"{cluster.namespace}-tenant")
    yield tenant
    tenant.clear()


def owned_by(kind, api_version):
    """The garbage collector would delete it for an owner that is missing, but not for one of an unknown group."""
    made = pod("thief")
    reference = {"apiVersion": api_version, "kind": kind, "name": "x", "uid": "made-up", "controller": True}
    made["metadata"]["ownerReferences"] = [reference]
    return made


@pytest.mark.parametrize(
    "thief",
    [
        pytest.param(owned_by("DaemonSet", "example.com/v1"), id="a DaemonSet that does not exist"),
        pytest.param(owned_by("Node", "example.com/v1"), id="posing as a static pod"),
        pytest.param(pod("thief", priorityClassName="system-node-critical"), id="system-node-critical"),
        pytest.param(pod("thief", berth=GUEST, terminationGracePeriodSeconds=86400), id="a day of grace"),
    ],
)
def test_a_tenant_cannot_take_booked_room(cluster, tenant, thief):
    tenant.create(thief)
    tenant.refused("thief", "booked by another Reservation")
    assert cluster.run("owner", cpu=8, gpus=8, labels={"run": "big"}) == "a"


def test_a_real_daemon_set_is_exempt_but_not_for_gpus(tenant):
    for name, gpus in (("agent", 0), ("greedy", 1)):
        daemons = deployment(name, 1, gpus=gpus) | {"kind": "DaemonSet"}
        del daemons["spec"]["replicas"]
        tenant.create(daemons)
    assert tenant.all_bound(1, "agent") == {"a": 1}
    greedy = until(lambda: next((name for name in tenant.items("pods") if name.startswith("greedy")), None))
    tenant.refused(greedy, "booked by another Reservation")


def test_a_guest_that_is_deleted_with_a_day_of_grace_gets_ten_minutes(cluster, tenant):
    tenant.run("guest", gpus=8, berth=GUEST, exit_after=86400)
    tenant.running("guest")
    tenant.delete(tenant.pod("guest"), gracePeriodSeconds=86400)
    cluster.create(pod("owner", gpus=8, labels={"run": "big"}))
    until(lambda: tenant.pod("guest")["metadata"]["deletionGracePeriodSeconds"] == 600)
    tenant.told("guest", "since it is interruptible. That makes room for a booking of another namespace.")


def test_a_resize_that_the_kubelet_refuses_does_not_close_the_node(cluster):
    cluster.add_nodes(node("a", cpu=8))
    cluster.run("greedy", cpu=1)
    cluster.running("greedy")
    running = {"name": "main", "image": "pause", "imageID": "", "ready": True, "restartCount": 0}
    running |= {"resources": {"requests": {"cpu": "1"}}, "allocatedResources": {"cpu": "1"}}
    infeasible = {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}
    resize = '{"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1000"}}}]}}'
    running["state"] = {"running": {}}
    cluster.api.patch(cluster.pod("greedy"), {"status": {"containerStatuses": [running]}}, "status")
    cluster.kubectl("patch", "pod", "greedy", "--subresource=resize", "-p", resize)
    cluster.api.patch(cluster.pod("greedy"), {"status": {"conditions": [infeasible]}}, "status")
    assert cluster.run("next", cpu=7) == "a"
