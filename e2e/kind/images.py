"""The images that the tests run: official ones, or ones made from Debian's, conda-forge's and PyPI's packages."""

import sys
import tempfile
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from e2e.harness import ROOT
from e2e.kind.builder import debian, image
from e2e.kind.programs import docker, run
from extender.sandbox.binaries import control_plane

BERTH = "berth-e2e/berth:latest"
BUSYBOX = "berth-e2e/busybox:latest"
NODE_FILES = Path(__file__).parent / "node"
_SERVERS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
_NODE_PACKAGES = (
    *("systemd", "systemd-sysv", "containerd", "runc", "containernetworking-plugins"),
    *("iptables", "conntrack", "iproute2", "busybox-static"),
)


class Images(NamedTuple):
    """Where the images come from. Each method builds or pulls one, and gives its name."""

    offline: bool

    @cache  # noqa: B019
    def berth(self, checkout=ROOT, name=BERTH):
        """The checkout's own Dockerfile."""
        options = ["--network=none", f"--build-arg=BASE={_python(checkout)}"] if self.offline else []
        docker("build", "--force-rm", *options, "--tag", name, checkout)
        return name

    @cache  # noqa: B019
    def busybox(self):
        if not self.offline:
            docker("pull", "busybox:1.37")
        docker("tag", _busybox() if self.offline else "busybox:1.37", BUSYBOX)
        return BUSYBOX

    @cache  # noqa: B019
    def node(self):
        return _node() if self.offline else f"kindest/node:{_version()}"


def _version():
    return run(control_plane() / "kubeadm", "version", "--output=short").strip()


def _programs(*names):
    return {f"usr/bin/{name}": control_plane() / name for name in names}


def _python(checkout):
    """Python, and the wheels that the Dockerfile's pip would otherwise fetch."""
    project = tomllib.loads((checkout / "pyproject.toml").read_text())
    wanted = [*project["project"]["dependencies"], *project["build-system"]["requires"]]
    options = ["--python-version=3.11", "--only-binary=:all:", f"--constraint={checkout / 'constraints.txt'}"]
    with tempfile.TemporaryDirectory() as folder:
        run(sys.executable, "-m", "pip", "download", *options, "--dest", folder, *wanted)
        wheels = {f"wheels/{wheel.name}": wheel for wheel in Path(folder).iterdir()}
        return image("python", debian("python3-venv"), wheels, "ENV PIP_NO_INDEX=1 PIP_FIND_LINKS=/wheels")


def _busybox():
    return image(
        "busybox",
        "scratch",
        {},
        f"COPY --from={debian(*_NODE_PACKAGES)} /bin/busybox /bin/busybox",
        'RUN ["/bin/busybox", "--install", "-s", "/bin"]',
        # With this command it is also the pods' sandbox image.
        'ENTRYPOINT ["/bin/sleep", "2147483647"]',
    )


def _node():
    """A kind node that carries all that kubeadm would pull, under the names that kubeadm uses."""
    version = _version()
    servers = image("servers", "scratch", _programs("etcd", *_SERVERS), "ENV PATH=/usr/bin")
    # kubeadm's DaemonSet names this path.
    proxy = image(
        "proxy", debian("iptables", "conntrack"), {"usr/local/bin/kube-proxy": control_plane() / "kube-proxy"}
    )
    names = {f"{name}:{version}": servers for name in _SERVERS}
    names |= {"etcd:3.4.16-0": servers, f"kube-proxy:{version}": proxy, "pause:offline": _busybox()}
    lines = [f"'docker.io/{carried} registry.k8s.io/{name}'" for name, carried in names.items()]
    files = {str(path.relative_to(NODE_FILES)): path for path in NODE_FILES.rglob("*") if path.is_file()}
    return image(
        "node",
        debian(*_NODE_PACKAGES),
        files | _programs("kubeadm", "kubelet", "kubectl"),
        f"RUN echo {version} >/kind/version && printf '%s\\n' {' '.join(lines)} >/kind/names",
        "RUN systemctl enable containerd kubelet && systemctl mask timers.target getty.target systemd-binfmt.service",
        "ENV container=docker",
        "STOPSIGNAL SIGRTMIN+3",
        'ENTRYPOINT ["/usr/local/bin/boot"]',
        carrying=sorted(set(names.values())),
    )
