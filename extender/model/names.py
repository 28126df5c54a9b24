"""The names that Berth reads and writes on Kubernetes objects. Users depend on each, so none may change."""

PREFIX = "berth.dev/"
WAKE = PREFIX + "wake"
GATE = PREFIX + "queue"
"""The scheduling gate that Berth lifts when a pod's turn has come."""
POLICY = PREFIX + "policy"
DURATION = PREFIX + "duration"
RUNS_ON = PREFIX + "runs-on"
"""On an owner: whether it was given room past its booking's end as it bound. Berth alone sets it."""
END = PREFIX + "end"
"""On a bound pod: when its time is up. It is for the pod to read, and no decision rests on it."""
CRON_LABEL = PREFIX + "cron"
CRON_RUN = PREFIX + "cron-run"
"""On a CronReservation's booking: the start that the schedule gave it, whatever has been edited since."""
CRON_TEMPLATE = PREFIX + "cron-template"
"""On the same: a digest of the template that it was last given."""
GANG_SIZE = PREFIX + "gang-size"


GROUP = PREFIX + "group"


KIND_LABEL = PREFIX + "kind"


TURN_MARK = PREFIX + "maintenance-window"
"""On a node whose turn has begun: the window's name. It tells a node that was uncordoned from one not yet cordoned."""
CORDON_MARK = PREFIX + "cordoned-for"
"""On a node that Berth itself cordoned: the window's name. Berth undoes no other cordon."""
DRAINED_LABEL = PREFIX + "maintenance"


GUARD_MARK = PREFIX + "scale-down-guards"
"""On a node: which of the guards Berth set, and so may remove."""


SANDBOX_MARK = "sandbox.berth.dev/cluster"
"""On the namespace kube-system, in a cluster that `berth sandbox` runs."""


SCHEDULER_NAME = "berth"
HOME_NAMESPACE = "berth-system"
"""Where Berth is taken to run, unless the Lease that it follows says otherwise."""

VIEWER_POD = "berth-viewer-0"
"""The role berth-viewer reaches only the pod of this name."""
VIEWER_PORT = 8765
VIEWER_NOTE = "Berth-Note"
"""A header of the viewer's answers: what a command must say beside them."""
