from itertools import count

import pytest

from e2e.harness import Cluster
from e2e.proxy import Proxy
from extender.sandbox.cluster import Sandbox

_serial = count()


def _no_crash(box):
    log = (box.folder / "berth.log").read_text()
    assert log.count("Traceback") == 0, log[-1500:]


@pytest.fixture(scope="session")
def box():
    with Sandbox() as box:
        box.start_all()
        yield box


@pytest.fixture
def cluster(box):
    """An empty cluster, on a control plane that tests share."""
    (box.folder / "berth.log").write_text("")
    cluster = Cluster(box, f"test-{next(_serial)}")
    yield cluster
    cluster.clear()
    _no_crash(box)


@pytest.fixture
def own_cluster():
    """A control plane for one test, for what would be slow to clear."""
    with Sandbox() as box:
        box.start_all()
        yield Cluster(box, "test")
        _no_crash(box)


@pytest.fixture(params=["steady", "killed"])
def crash(request, cluster):
    """Call it at each step of a story. In the second run of the test, it kills Berth and starts it again."""
    return cluster.restart_berth if request.param == "killed" else lambda: None


@pytest.fixture
def proxy(cluster):
    """Berth, with a proxy between it and the API server."""
    with Proxy(cluster.box) as proxy:
        cluster.box.start_berth(kubeconfig=proxy.kubeconfig)
        yield proxy
        cluster.box.start_berth()
