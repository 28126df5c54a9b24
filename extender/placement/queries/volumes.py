"""Whether a pod's volume claims let kube-scheduler place it at all."""

from extender.model.errors import quoted
from extender.model.pod import Pod
from extender.model.records import StorageClass, VolumeClaim
from extender.state.cluster import State


def volume_problem(state: State, pod: Pod) -> str:
    """Empty if there is none."""
    for name in pod.volume_claims:
        claim = state.all(VolumeClaim).get(f"{pod.namespace}/{name}")
        if claim is None:
            return f"volume claim {quoted(name)} does not exist"
        if claim.deleting:
            return f"volume claim {quoted(name)} is being deleted"
        storage_class = state.all(StorageClass).get(claim.storage_class)
        if not claim.volume and not (storage_class and storage_class.waits_for_a_pod):
            return f"volume claim {quoted(name)} is not bound"
    return ""
