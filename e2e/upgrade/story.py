"""A busy cluster before an upgrade, and how its work ends afterwards.

It needs two nodes with 8 GPUs each, and two with none and the label `pool=spare`. At the upgrade they hold:

    one GPU node    `training`, Active for 4 GPUs: an owner has 2, an interruptible pod 1, and 1 is idle
                    4 GPUs run for two hours, and are then held for the gang
    the other       6 GPUs run for an hour, and a stream of short pods backfills the rest. All 8 are held for the gang
                    `tonight` has all 8 in six hours, and `first` and `second` wait in line for that room
    the spares      one is cordoned by a drain that a budget holds up, and the other waits for its turn

`stranger` waits for one GPU. It would fit in the booked room or the held room, so it binds if either is forgotten.
"""

from e2e.harness import condition_of, member, soon, until
from e2e.kind.workloads import real
from extender.model.selectors import HOSTNAME
from extender.sandbox.objects import budget, deployment, job, pod, window

SPARE = {"pool": "spare"}
ENDED_BY_THE_STORY = "e2e.berth.dev/ended-by-the-story"
"""A label on what the story itself deletes."""
GANG, GANG_SIZE = "train", 3
_OWNER = {"run": "big"}
_PASSING = {ENDED_BY_THE_STORY: "true"}
_NOBODY = {"matchLabels": {"run": "none"}}


class Story:
    """`reboot` takes a node's name, and returns when that node is back."""

    def __init__(self, cluster, reboot):
        self._cluster, self._reboot = cluster, reboot

    def begin(self):
        self._book()
        self._begin_the_drain()
        self._fill()
        self._queue()

    def see_work_go_on(self):
        """Wait until a pod that does not exist yet has been placed, and has run to its end."""
        cluster, earlier = self._cluster, self._cluster.items("pods").keys()

        def has_one_run():
            pods = cluster.items("pods")
            return any(pods[name]["status"]["phase"] == "Succeeded" for name in pods.keys() - earlier)

        until(has_one_run, lambda: f"a short pod to run: {cluster.spread('short')}", 120)

    def end(self):
        cluster = self._cluster
        self.see_work_go_on()
        cluster.delete(self._short)
        self._end_the_drain()
        until(lambda: not any(name.startswith("short") for name in cluster.items("pods")), "the short pods to go", 120)
        assert not cluster.node_of("stranger")

        cluster.delete(self._tonight)
        first, second = until(self._line_once_it_moves, "a waiting booking to get the room")
        assert (first, second) == ("Booked", "Pending"), "the older booking has kept its place in line"

        # The gang must not begin on the room that is free first.
        for name in ("filler-one", "filler-other"):
            cluster.delete(cluster.pod(name))
            cluster.gone(name)
        cluster.running(GANG, GANG_SIZE)
        until(lambda: not cluster.reservations("gang"), "the gang's plan to go")
        cluster.create(real(pod("owner-late", gpus=1, labels=_OWNER)))
        assert cluster.bound("owner-late") == self._one

    def _book(self):
        cluster = self._cluster
        self._one = _node_of(cluster.book("training", gpus=4, duration="12h"))
        evening = {"start": soon(6 * 3600), "duration": "2h", "owners": _NOBODY}
        self._tonight = cluster.book("tonight", **evening)
        self._other = _node_of(self._tonight)
        cluster.api.patch(self._tonight, {"metadata": {"labels": _PASSING}})
        # An edit from before the upgrade must not count as a new one after it.
        edited = cluster.api.patch(cluster.book("first", **evening), {"spec": {"duration": "3h"}})
        until(lambda: condition_of(cluster.read(edited), "Booked")["observedGeneration"] == 2, "the edit to be seen")
        assert cluster.book("second", **evening)["status"]["phase"] == "Pending"

    def _begin_the_drain(self):
        cluster = self._cluster
        self._budget = cluster.create(budget("web", maxUnavailable=0))
        cluster.create(real(deployment("web", 2, nodeSelector=SPARE)))
        assert len({each["spec"]["nodeName"] for each in cluster.running("web", 2)}) == 2
        self._drain = cluster.create(window("kernel", SPARE, drain={"maxUnavailable": 1}))
        status = cluster.status(self._drain, lambda status: status["nodes"][0].get("blockedBy"))
        assert [turn["state"] for turn in status["nodes"]] == ["Draining", "Waiting"]

    def _fill(self):
        cluster, one, other = self._cluster, {HOSTNAME: self._one}, {HOSTNAME: self._other}
        cluster.create(
            real(pod("owner", gpus=2, labels=_OWNER)),
            real(pod("filler-one", gpus=4, labels=_PASSING, berth={"duration": "2h"}, nodeSelector=one)),
            real(pod("filler-other", gpus=6, labels=_PASSING, berth={"duration": "1h"}, nodeSelector=other)),
        )
        cluster.running("filler", 2)
        cluster.running("owner")
        cluster.create(real(pod("spot", gpus=1, berth={"interruptible": "true"}, nodeSelector=one)))
        cluster.running("spot")

    def _queue(self):
        cluster = self._cluster
        cluster.set_holds(after="0s")
        cluster.create(*(real(member(GANG, n, GANG_SIZE, gpus=4, berth={"duration": "1h"})) for n in range(GANG_SIZE)))
        assert {each["node"] for each in cluster.reserved("hold")["placements"]} == {self._one, self._other}
        cluster.create(real(pod("stranger", gpus=1, berth={"duration": "4h"})))
        cluster.refused("stranger", "held for")
        # Three at a time compete for the two free GPUs.
        short = real(job("short", 3, gpus=1, labels=_PASSING, berth={"duration": "5m"}), seconds=2, exit_after=2)
        short["spec"]["completions"] = 10_000
        self._short = cluster.create(short)

    def _end_the_drain(self):
        cluster = self._cluster
        cluster.api.patch(self._budget, {"spec": {"maxUnavailable": 1}})
        for name in [turn["name"] for turn in cluster.status(self._drain)["nodes"]]:
            until(
                lambda name=name: cluster.node(name)["metadata"]["labels"].get("berth.dev/maintenance") == "drained",
                lambda: cluster.status(self._drain),
                120,
            )
            assert name not in {each["spec"]["nodeName"] for each in cluster.running("web", 2)}
            self._reboot(name)
        cluster.status(self._drain, lambda status: status["phase"] == "Completed")
        until(lambda: not cluster.api.get("/api/v1/nodes?fieldSelector=spec.unschedulable=true")["items"], "uncordons")

    def _line_once_it_moves(self):
        reservations = self._cluster.reservations()
        phases = [reservations[name]["status"]["phase"] for name in ("first", "second")]
        return phases if "Booked" in phases else None


def _node_of(booking):
    (placement,) = booking["status"]["placements"]
    return placement["node"]
