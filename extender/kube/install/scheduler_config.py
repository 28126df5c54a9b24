"""The KubeSchedulerConfiguration that makes a kube-scheduler call Berth."""

from typing import Any

from extender.model.names import SCHEDULER_NAME

HTTP_TIMEOUT = 30
"""Seconds that kube-scheduler waits for any verb."""

_LEASE_TIMES = {"leaseDuration": "12s", "renewDeadline": "8s", "retryPeriod": "1s"}
"""A little shorter than the defaults, so that placement resumes within 20 s of a leader's death."""


def scheduler_config(url: str) -> dict[str, Any]:
    profile = {
        "schedulerName": SCHEDULER_NAME,
        # The best of the smallest sample packs as well as the best of all, and steering covers the rest.
        "percentageOfNodesToScore": 1,
        "plugins": {"score": {"disabled": [{"name": "NodeResourcesFit"}, {"name": "NodeResourcesBalancedAllocation"}]}},
        # Berth has its own default balance for replicas.
        "pluginConfig": [{"name": "PodTopologySpread", "args": {"defaultingType": "List", "defaultConstraints": []}}],
    }
    extender = {
        "urlPrefix": url.rstrip("/"),
        "filterVerb": "filter",
        "prioritizeVerb": "prioritize",
        "preemptVerb": "preempt",
        "bindVerb": "bind",
        "weight": 1,
        "nodeCacheCapable": True,
        # If it were ignorable, the default binder would bind a pod that Berth's bind refused.
        "ignorable": False,
        "httpTimeout": f"{HTTP_TIMEOUT}s",
    }
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "leaderElection": {"leaderElect": True, "resourceName": SCHEDULER_NAME, **_LEASE_TIMES},
        "clientConnection": {"qps": 500, "burst": 1000},
        "profiles": [profile],
        "extenders": [extender],
    }
