"""Each namespace's GPU usage is reported within 1%."""

from collections import Counter

from e2e.soak.checks.objects import condition, gpus, is_live, namespace_of, seconds, uid

_TOLERANCE = 0.01
_JUDGED_WITH = {"students": "vision"}
"""What guests use of a shared booking is charged to the namespace that shares it."""


class Usage:
    def __init__(self, findings):
        self._findings = findings
        self._used = Counter()
        """GPU-seconds of the pods that have ended, by namespace."""
        self._ended = set()

    def observe(self, now, old, new):
        pod = new or old
        if pod and not (new and is_live(new)) and "startTime" in pod["status"] and uid(pod) not in self._ended:
            self._ended.add(uid(pod))
            end = now if is_live(pod) else seconds(condition(pod, "Ready")["lastTransitionTime"])
            self._used[_account(namespace_of(pod))] += gpus(pod) * (end - seconds(pod["status"]["startTime"]))

    def check(self, reported):
        """Call it once no pod with a GPU runs. `reported` has GPU-seconds by namespace."""
        charged = Counter()
        for namespace, amount in reported.items():
            charged[_account(namespace)] += amount
        for namespace in sorted(self._used | charged):
            used, said = self._used[namespace], charged[namespace]
            error = abs(said - used) / max(used, 1)
            self._findings.note_most("largest error of usage, %", 100 * error)
            if error > _TOLERANCE:
                self._findings.fail("usage wrong", f"{namespace} used {used:.0f} GPU-seconds, not {said:.0f}")


def _account(namespace):
    return _JUDGED_WITH.get(namespace, namespace)
