import pytest

from extender.cli.doctor.bookings import intruders, open_nodes
from extender.model.pod import NodeRequirements
from extender.model.selectors import Taint, Toleration
from tests.builders import booking, cluster, node, owner, pod, timed

STOCK = {"scheduler": "default-scheduler", "on": "a"}


@pytest.mark.parametrize(
    ("other", "count"),
    [
        pytest.param(pod(gpus=6, **STOCK), 1, id="it takes booked GPUs"),
        pytest.param(pod(gpus=4, **STOCK), 0, id="it fits beside the booking"),
        pytest.param(timed(50, gpus=8, **STOCK), 0, id="it ends in time"),
        pytest.param(owner(gpus=4, **STOCK), 0, id="it is an owner"),
        pytest.param(pod(gpus=8, on="a"), 0, id="it is Berth's"),
    ],
)
def test_other_schedulers_pods_in_booked_room(other, count):
    state = cluster(node("a", gpus=8), booking(gpus=4, on=["a"], start=100), other, pod(**STOCK))
    assert len(intruders(state, 1)) == count


def test_a_taint_closes_a_node_only_if_gpu_pods_do_not_tolerate_it():
    nodes = [
        node(name, taints=(Taint(key),)) for name, key in {"a": "nvidia.com/gpu", "b": "sku", "c": "berth"}.items()
    ]
    tolerant = pod(gpus=1, on="z", node_requirements=NodeRequirements(tolerations=(Toleration("sku", "Exists"),)))
    assert open_nodes(nodes, []) == ["a"]
    assert open_nodes(nodes, [tolerant]) == ["a", "b"]
