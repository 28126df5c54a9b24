"""The durations that Teams give to waiting pods, and the longest that they allow."""

from msgspec.structs import replace

from extender.model.pod import Pod
from extender.model.records import Job
from extender.model.team import DEFAULT_TEAM, NO_SETTINGS, TeamSpec
from extender.model.times import FOREVER
from extender.state.pod_ends import stated_duration
from extender.state.records import Records
from extender.state.tenants import Tenants

_WATCHED = ("Job", "ReplicaSet", "DaemonSet", "StatefulSet")


class Durations:
    """A bound pod has its duration in its annotation, so no later edit of a Team reaches it."""

    def __init__(self, tenants: Tenants, records: Records) -> None:
        self._tenants, self._records = tenants, records

    def given(self, pod: Pod) -> int | None:
        """For a pod that states none."""
        if not self._tenants or pod.annotations.duration:
            return None
        default = self._spec_for(pod).default_duration
        return default if default < FOREVER == stated_duration(pod, self._records.all(Job)) else None

    def exceeded(self, pod: Pod) -> int | None:
        """The longest that its Team allows, if it states more."""
        longest = self._spec_for(pod).max_duration
        return longest if longest < stated_duration(pod, self._records.all(Job)) < FOREVER else None

    def is_unsure_of(self, pod: Pod) -> bool:
        """Whether it would get a duration only because the watch has yet to show its controller."""
        return pod.controller_kind in _WATCHED and not self._has_controller(pod) and self.given(pod) is not None

    def _spec_for(self, pod: Pod) -> TeamSpec:
        tenant = self._tenants.of(pod.namespace)
        # A StatefulSet may be a notebook or a database. Only a Team that was written for its namespace can know.
        is_spared = pod.controller_kind == "StatefulSet" and tenant.team == DEFAULT_TEAM
        is_service = is_spared or pod.controller_kind in ("ReplicaSet", "DaemonSet")
        return NO_SETTINGS if pod.node or (is_service and self._has_controller(pod)) else tenant.spec

    def _has_controller(self, pod: Pod) -> bool:
        return self._records.controller_of(pod) is not None


def lasting(pod: Pod, duration: int | None) -> Pod:
    return replace(pod, annotations=replace(pod.annotations, duration=duration)) if duration else pod
