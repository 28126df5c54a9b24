"""What ResourceQuotas add to a report of `explain`."""

from extender.model.errors import quoted
from extender.model.pod import Pod
from extender.placement.queries.gangs import gang_status, quota_in_the_way, starts_singly
from extender.placement.queries.quotas import Shortage, quota_shortage
from extender.report.explain import Report
from extender.report.waits import Why
from extender.state.cluster import State


def add_quota(report: Report, state: State, pod: Pod) -> None:
    """For a pod that exists."""
    gang = gang_status(state, pod.gang.key) if pod.gang and not starts_singly(state, pod) else None
    if gang and (shortage := quota_in_the_way(state, gang)):
        _require_room(report, shortage)


def add_quota_of_unsubmitted(report: Report, state: State, pods: list[Pod]) -> None:
    """The report was worked out as if the API server would take all the pods."""
    pod = pods[0]
    shortage = quota_shortage(state, pod, len(pods))
    if shortage is None:
        return
    report.causes.append(
        f"ResourceQuota {quoted(shortage.quota)} has room for {shortage.admitted} of its {len(pods)} pod(s), "
        f"by {shortage.resource}."
    )
    report.starting_now = min(report.starting_now, shortage.admitted)
    gang = gang_status(state, pod.gang.key) if pod.gang and not starts_singly(state, pod) else None
    needed = gang.size - (len(gang.waiting) - len(pods)) if gang else 1
    if shortage.admitted < max(needed, 1):
        report.starting_now, report.expected_start, report.expected_node = 0, None, None
        report.why, report.reason, report.blocked = Why.QUOTA, report.causes[-1], True
        _require_room(report, shortage)


def _require_room(report: Report, shortage: Shortage) -> None:
    step = f"raise {shortage.resource} in ResourceQuota {quoted(shortage.quota)}, or delete pods that count against it"
    report.quota = shortage.quota
    report.required.insert(0, step)
    report.advice.insert(0, step)
