"""The names that Berth reads and writes on Kubernetes objects. Users depend on each, so none may change."""

PREFIX = "berth.dev/"
WAKE = PREFIX + "wake"
POLICY = PREFIX + "policy"
GANG_SIZE = PREFIX + "gang-size"


GROUP = "berth.dev/group"


KIND_LABEL = "berth.dev/kind"


TURN_MARK = "berth.dev/maintenance-window"
"""On a node whose turn has begun: the window's name. It tells a node that was uncordoned from one not yet cordoned."""
CORDON_MARK = "berth.dev/cordoned-for"
"""On a node that Berth itself cordoned: the window's name. Berth undoes no other cordon."""
DRAINED_LABEL = "berth.dev/maintenance"


GUARD_MARK = "berth.dev/scale-down-guards"
"""On a node: which of the guards Berth set, and so may remove."""


SCHEDULER_NAME = "berth"
