from itertools import count

import pytest

from e2e.kind import release
from e2e.kind.cluster import Kind
from e2e.kind.images import Images
from e2e.kind.programs import ProgramError
from e2e.kind.workloads import RealCluster

_serial = count()


def pytest_addoption(parser):
    parser.addoption("--offline", action="store_true", help="build every image from packages, and pull none")


def pytest_collection_modifyitems(items):
    """Attaching changes the cluster's own kube-scheduler for good, so it goes last."""
    items.sort(key=lambda item: item.path.name == "test_attach.py")


@pytest.fixture(scope="session")
def images(request):
    return Images(offline=request.config.getoption("--offline"))


@pytest.fixture(scope="session")
def box(images):
    box = Kind(images)
    try:
        try:
            box.create()
        except ProgramError as error:
            pytest.exit(f"No cluster was made, so no test has run on kind. See docs/kind.md.\n{error}", 1)
        box.prepare()
        yield box
    finally:
        box.remove()


@pytest.fixture
def bare_cluster(box):
    """A namespace, and workers with 8 free GPUs each."""
    cluster = RealCluster(box, f"test-{next(_serial)}")
    yield cluster
    box.restore_workers()
    cluster.clear()


@pytest.fixture
def cluster(box, bare_cluster):
    """The same, with the chart installed."""
    if not release.replicas(box):
        release.install(box)
    return bare_cluster
