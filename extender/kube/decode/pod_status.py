"""What a pod's status tells, as kube-scheduler and the kubelet write it."""

from extender.kube.decode.pod_wire import PodStatus
from extender.kube.wire import Condition, Metadata, read_time


def start_of(meta: Metadata, status: PodStatus) -> int:
    """Until its kubelet reports a start, the time of its binding stands in."""
    bound = (each.last_transition_time for each in status.conditions or () if each.type == "PodScheduled")
    return read_time(status.start_time or next(bound, None) or meta.creation_timestamp) or 0


def stop_of(status: PodStatus) -> int | None:
    """Its containers come first, since a pod may have been unready long before it ended.

    They show no end if the kubelet lost them or never started them, or if the node died while they ran.
    """
    if was_rejected(status):
        return read_time(status.start_time)
    containers = (*(status.container_statuses or ()), *(status.init_container_statuses or ()))
    states = [each.state for each in containers if each.state and (each.state.terminated or each.state.running)]
    ends = [read_time(state.terminated.finished_at) if state.terminated else None for state in states]
    return max(filter(None, ends)) if ends and all(ends) else _ceased_to_be_ready(status)


def _ceased_to_be_ready(status: PodStatus) -> int | None:
    """None for a pod that never was ready, whose condition dates from its start."""
    unready = (each for each in status.conditions or () if (each.type, each.status) == ("Ready", "False"))
    since = next((read_time(each.last_transition_time) for each in unready), None)
    return since if since and since > (read_time(status.start_time) or 0) else None


def was_rejected(status: PodStatus) -> bool:
    by_reason = status.reason.startswith("OutOf") or status.reason == "UnexpectedAdmissionError"
    return by_reason or status.message.startswith("Pod was rejected")


def is_disrupted(status: PodStatus) -> bool:
    return any((each.type, each.status) == ("DisruptionTarget", "True") for each in status.conditions or ())


def has_condition(status: PodStatus, condition: str, reason: str) -> bool:
    return any(each.type == condition and each.reason == reason for each in status.conditions or ())


def failed_attempt(status: PodStatus) -> Condition | None:
    for condition in status.conditions or ():
        if (condition.type, condition.status) == ("PodScheduled", "False") and condition.reason != "SchedulingGated":
            return condition
    return None
