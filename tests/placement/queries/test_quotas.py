"""Which names in a ResourceQuota keep a pod from being created."""

import pytest

from extender.kube.manifests.expand import read_object
from extender.placement.queries.quotas import quota_shortage
from extender.sandbox import objects
from tests.builders import cluster

BOTH = {"cpu": 2, "nvidia.com/gpu": 2}
PLAIN = objects.pod("p", containers=[{"name": "main", "resources": {"requests": BOTH, "limits": BOTH}}])


@pytest.mark.parametrize(
    ("name", "manifest", "refuses"),
    [
        ("cpu", PLAIN, True),
        ("limits.cpu", PLAIN, True),
        ("requests.nvidia.com/gpu", PLAIN, True),
        ("nvidia.com/gpu", PLAIN, False),
        ("limits.nvidia.com/gpu", PLAIN, False),
        pytest.param("requests.nvidia.com/gpu", objects.pod("p", claim="c"), False, id="a claim"),
    ],
)
def test_a_quota_is_blamed_only_for_what_kubernetes_enforces(name, manifest, refuses):
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {name: "1"}}}
    state = cluster(read_object(quota), read_object(objects.claim("c", 2)))
    assert bool(quota_shortage(state, state.completed(read_object(manifest)), 1)) == refuses
