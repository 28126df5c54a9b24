"""The Jobs and gangs that honest users submit."""

from contextlib import suppress
from itertools import count

from e2e.soak.site import DRA_POOL, GPU_POOL, SIZES, inside
from extender.kube.api.client import ApiError
from extender.model.names import GATE
from extender.model.selectors import HOSTNAME
from extender.sandbox import objects

_USERS = ("vision", "vision-dev", "speech", "physics", "students")
_GATED = ("vision", "speech", "students", "rogue")
"""kube-scheduler goes through all other waiting pods whenever one ends. On two cores, 450 would take it 20 s."""
_AUDITED = ("vision", "vision-dev", "physics", "students")
"""A finalizer keeps the record of their pods, evicted ones too, so that their usage is never in doubt."""
_KEPT_FOR = 240


class Jobs:
    def __init__(self, api, rng, longest_run):
        self._api, self._rng, self._serial, self._longest_run = api, rng, count(), longest_run

    def new_name(self, kind="job"):
        return f"{kind}-{next(self._serial)}"

    def submit(self, namespace, size, gpus, *, name=None, pool=GPU_POOL, **options):
        """Gives the number of pods."""
        asked = {"template": f"gpus-{gpus}"} if pool == DRA_POOL else {"gpus": gpus}
        gates = {"schedulingGates": [{"name": GATE}]} if namespace in _GATED else {}
        job = objects.job(name or self.new_name(), size, nodeSelector=pool, **asked, **gates, **options)
        job["spec"] |= {"ttlSecondsAfterFinished": _KEPT_FOR, "backoffLimit": 100, "podReplacementPolicy": "Failed"}
        if namespace in _AUDITED:
            job["spec"]["template"]["metadata"]["finalizers"] = ["soak.berth.dev/audit"]
        self._api.create(inside(namespace, job))
        return size

    def submit_any(self):
        rng = self._rng
        namespace, pool = rng.choice(_USERS), rng.choices([GPU_POOL, DRA_POOL], [3, 1])[0]
        if rng.random() < 0.8:
            return self.submit(
                namespace, rng.choice([1, 1, 1, 3]), rng.choice((1, 2, *SIZES)), pool=pool, **self.manner()
            )
        name, size = self.new_name(), rng.choice([2, 2, 3])
        rule = rng.choice([{}, _apart(name), _together(name), _spread(name)])
        # A rack of the pool with slices is one node.
        gpus = 2 if pool == DRA_POOL else rng.choice([2, 4, 8])
        return self.submit(
            namespace, size, gpus, name=name, pool=pool, **rule, **self.manner(**{"gang-size": str(size)})
        )

    def manner(self, **wishes):
        """A fifth are slow to start, and a fifth slow to exit."""
        rng = self._rng
        run_for, start_after = rng.randint(3, self._longest_run), rng.choice([None] * 4 + [6])
        exact = {"duration": str(run_for + (start_after or 1) + 1)}
        stated = [exact, {"duration": "120"}, {}, {"duration": "1"}, {"interruptible": "true"}]
        exit_after = rng.choice([None] * 4 + [12])
        return {
            "run_for": run_for,
            "start_after": start_after,
            "exit_after": exit_after,
            "terminationGracePeriodSeconds": exit_after or rng.choice([1, 5]),
            "berth": rng.choices(stated, [4, 3, 1, 1, 1])[0] | wishes,
            **({"priorityClassName": "high"} if rng.random() < 0.02 else {}),
        }

    def withdraw(self, keep):
        """Delete all the Jobs that have yet to start, but for the oldest. A run must end some time."""
        pods = self._api.get("/api/v1/pods?labelSelector=job-name")["items"]
        started = {pod["metadata"]["labels"]["job-name"] for pod in pods if pod["spec"].get("nodeName")}
        jobs = sorted(
            self._api.get("/apis/batch/v1/jobs")["items"], key=lambda job: job["metadata"]["creationTimestamp"]
        )
        unstarted = [
            job for job in jobs if job["metadata"]["name"] not in started and job["metadata"]["namespace"] != "rogue"
        ]
        for job in unstarted[keep:] + [job for job in jobs if job["metadata"]["namespace"] == "rogue"]:
            self._delete(job)

    def delete_unfinished(self):
        """A Job that backs off makes its next pod up to ten minutes later. Gives whether there was any."""
        jobs = self._api.get("/apis/batch/v1/jobs")["items"]
        unfinished = [job for job in jobs if not job["status"].get("conditions")]
        for job in unfinished:
            self._delete(job)
        return bool(unfinished)

    def _delete(self, job):
        path = f"/apis/batch/v1/namespaces/{job['metadata']['namespace']}/jobs/{job['metadata']['name']}"
        with suppress(ApiError):
            self._api.request("DELETE", path, {"propagationPolicy": "Background"})


def _term(name, key):
    return {"labelSelector": {"matchLabels": {"app": name}}, "topologyKey": key}


def _apart(name):
    return {
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [_term(name, HOSTNAME)]}}
    }


def _together(name):
    return {"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [_term(name, "rack")]}}}


def _spread(name):
    return {"topologySpreadConstraints": [_term(name, "rack") | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]}
