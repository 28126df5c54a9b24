"""Each namespace's GPU usage is reported within 1%.

A pod that ends and is deleted while Berth cannot see it is in doubt. Where pods went soon after their ends, the error
is only measured.
"""

from collections import Counter

from e2e.soak.checks.objects import condition, gpus, is_live, namespace_of, seconds, uid

_TOLERANCE = 0.01
_ONE_STEP = 80
"""GPU-seconds: a pod of 8 that shows no end, while Berth's clock is 10 s off. That is over 1% of a short soak."""
_SOON = 120
_JUDGED_WITH = {"students": "vision"}
"""What guests use of a shared booking is charged to the namespace that shares it."""


class Usage:
    def __init__(self, findings):
        self._findings = findings
        self._used = Counter()
        """GPU-seconds of the pods that have ended, by namespace."""
        self._ends = {}
        """By UID."""
        self._in_doubt = set()

    def observe(self, now, old, new):
        pod = new or old
        if not (pod and "startTime" in pod["status"] and gpus(pod)) or (new and is_live(new)):
            return
        account = _account(namespace_of(pod))
        if uid(pod) not in self._ends:
            # A pod that is failed for the loss of its node still says that it is ready.
            ready = condition(pod, "Ready")
            shows_end = not is_live(pod) and ready.get("status") != "True"
            end = self._ends[uid(pod)] = seconds(ready["lastTransitionTime"]) if shows_end else now
            self._used[account] += gpus(pod) * (end - seconds(pod["status"]["startTime"]))
        if not new and now < self._ends[uid(pod)] + _SOON:
            self._in_doubt.add(account)

    def check(self, reported):
        """Call it once no pod with a GPU runs. `reported` has GPU-seconds by namespace."""
        charged = Counter()
        for namespace, amount in reported.items():
            charged[_account(namespace)] += amount
        for namespace in sorted(self._used | charged):
            used, said = self._used[namespace], charged[namespace]
            error = abs(said - used) / max(used, 1)
            if namespace in self._in_doubt:
                self._findings.note_most("largest error of usage in doubt, %", 100 * error)
                continue
            self._findings.count("namespaces with usage judged")
            self._findings.note_most("largest error of usage, %", 100 * error)
            if error > _TOLERANCE and abs(said - used) > _ONE_STEP:
                self._findings.fail("usage wrong", f"{namespace} used {used:.0f} GPU-seconds, not {said:.0f}")


def _account(namespace):
    return _JUDGED_WITH.get(namespace, namespace)
