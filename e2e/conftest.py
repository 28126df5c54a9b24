from itertools import count

import pytest

from e2e.chart import ChartSandbox
from e2e.harness import ROOT, Cluster, complaints
from e2e.proxy import Proxy
from e2e.thrift import GO_SETTINGS, thrifty_process
from extender.sandbox.cluster import Sandbox

_serial = count()
_LONGEST = ["usage", "soak", "drains", "gang_faults", "failover", "repeating", "sandbox", "upgrade", "teams"]
# They need Docker, so they run only when named.
collect_ignore = ["kind"]


def pytest_collection_modifyitems(items):
    """The long, quiet files go first, so that no worker is left with one at the end."""
    ranks = {ROOT / "e2e" / f"test_{name}.py": rank for rank, name in enumerate(_LONGEST)}
    items.sort(key=lambda item: ranks.get(item.path, len(ranks)))


def check_logs(box):
    """Berth has not crashed, and neither it nor its kube-scheduler was forbidden anything."""
    for name in {"berth", "berth-scheduler"} & box.processes.keys():
        log = box.processes[name].log.read_text()
        box.processes[name].log.write_text("")
        assert complaints(log) == [], log[-1500:]


@pytest.fixture(scope="session", autouse=True)
def thrift():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in GO_SETTINGS.items():
            patch.setenv(name, value)
        patch.setattr("extender.sandbox.cluster.Process", thrifty_process)
        yield


@pytest.fixture(scope="session")
def box():
    with ChartSandbox() as box:
        box.start_all()
        yield box


@pytest.fixture(scope="module")
def unlearnt(box):
    """Berth learns pods' shapes, and ranks by them. What one file taught it must not reach the next."""
    yield
    box.stop("berth")


@pytest.fixture
def cluster(box, unlearnt, request):
    """An empty cluster, on a control plane that tests share."""
    if "berth" not in box.processes and "proxy" not in request.fixturenames:
        box.start_berth()
    cluster = Cluster(box, f"test-{next(_serial)}")
    yield cluster
    cluster.clear()
    check_logs(box)


@pytest.fixture
def own_cluster():
    """A control plane for one test, for what would be slow to clear."""
    with Sandbox() as box:
        box.start_all()
        yield Cluster(box, "test")
        check_logs(box)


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
        check_logs(cluster.box)
        cluster.box.stop("berth")
