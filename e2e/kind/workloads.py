"""Pods whose containers really run, and a test's view of them."""

from e2e.harness import Cluster, condition_of, until
from e2e.kind.images import BUSYBOX
from e2e.kind.programs import run

LAST_WORDS = "saved on SIGTERM"
KEEP = "e2e.berth.dev/keep"
_CLEARED = [
    "jobs",
    "deployments",
    "poddisruptionbudgets",
    "cronreservations",
    "reservations",
    "maintenancewindows",
    "placementpolicies",
    "teams",
    "usagerecords",
]


def script(*, seconds=3600, exit_after=1):
    """It serves its own host name on port 8080, and takes its time to obey SIGTERM."""
    return f"""
        trap 'sleep {exit_after}; echo {LAST_WORDS} >/dev/termination-log; exit 143' TERM
        mkdir -p /www && hostname >/www/index.html && httpd -p 8080 -h /www || exit
        sleep {seconds} & wait $!
    """


def real(manifest, **timing):
    """Turn a pod, Job or Deployment of `sandbox.objects` into one that runs the script."""
    spec = manifest["spec"].get("template", manifest)["spec"]
    spec["terminationGracePeriodSeconds"] = timing.get("exit_after", 1) + 5
    container = spec["containers"][0]
    container |= {"image": BUSYBOX, "imagePullPolicy": "Never", "command": ["sh", "-c", script(**timing)]}
    container["resources"]["requests"] = {"cpu": "10m"}
    return manifest


def kept(pod):
    """Keep a pod's object after its deletion, to read how it ended."""
    pod["metadata"]["finalizers"] = [KEEP]
    return pod


def container_state(pod, state):
    statuses = pod["status"].get("containerStatuses", [{}])
    return statuses[0].get("state", {}).get(state, {})


class RealCluster(Cluster):
    def __init__(self, box, namespace):
        super().__init__(box, namespace)
        until(lambda: "default" in self.items("serviceaccounts"), "the namespace's ServiceAccount")

    def ready(self, prefix):
        return {
            name: pod
            for name, pod in self.items("pods").items()
            if name.startswith(prefix)
            and "deletionTimestamp" not in pod["metadata"]
            and condition_of(pod, "Ready").get("status") == "True"
        }

    def running(self, prefix, count=1):
        """Wait until just so many pods are Ready, and give them."""

        def enough():
            pods = self.ready(prefix)
            return list(pods.values()) if len(pods) == count else None

        return until(enough, lambda: f"{count} of {prefix} to run:\n{self.kubectl('describe', 'pods')}", 120)

    def execute(self, name, *command, namespace=None):
        access = [f"--kubeconfig={self.box.kubeconfig}", f"--cache-dir={self.box.folder}"]
        return run(self.box.bin / "kubectl", *access, "exec", "-n", namespace or self.namespace, name, "--", *command)

    def deleted(self):
        return [name for name, pod in self.items("pods").items() if "deletionTimestamp" in pod["metadata"]]

    def ended(self, name):
        return until(lambda: container_state(self.pod(name), "terminated"), f"{name}'s container to end")

    def clear(self):
        """Nodes stay, and pods get their grace: the next test needs the room to be really free.

        A Berth that has seen a Team writes its UsageRecords again, so a test with Teams must also uninstall it.
        """
        self.kubectl("delete", ",".join(_CLEARED), "--all")
        for pod in self.items("pods").values():
            if KEEP in pod["metadata"].get("finalizers", []):
                self.api.patch(pod, {"metadata": {"finalizers": None}})
        pods = f"/api/v1/namespaces/{self.namespace}/pods"
        until(lambda: not self.api.request("DELETE", pods)["items"], "the pods to go", 90)
