import json

import pytest

from extender.kube.kinds import PODS

SIZE = {"berth.dev/gang-size": "2"}
JOBSET = "jobset.sigs.k8s.io/"
LWS = "leaderworkerset.sigs.k8s.io/"


def read(labels=None, annotations=SIZE, owner="job-1", kind="Job", namespace="default"):
    owners = [{"kind": kind, "name": "x", "uid": owner, "controller": True}] if owner else []
    metadata = {
        "name": "p",
        "namespace": namespace,
        "labels": labels,
        "annotations": annotations,
        "ownerReferences": owners,
    }
    return PODS.decode(json.dumps({"metadata": metadata, "spec": {}}).encode())


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"berth.dev/gang": "a"}, {"berth.dev/gang": "A"}),
        ({"scheduling.x-k8s.io/pod-group": "a"}, {"scheduling.x-k8s.io/pod-group": "b"}),
        ({"kueue.x-k8s.io/pod-group-name": "a"}, {"kueue.x-k8s.io/pod-group-name": "b"}),
        (
            {JOBSET + "jobset-uid": "u", JOBSET + "restart-attempt": "0"},
            {JOBSET + "jobset-uid": "u", JOBSET + "restart-attempt": "1"},
        ),
        ({LWS + "group-key": "a"}, {LWS + "group-key": "b"}),
    ],
)
def test_marks_join_pods_of_different_controllers(one, other):
    assert read(one).gang.key == read(one, owner="job-2").gang.key
    assert len({read(one).gang.key, read(other).gang.key, read(one, namespace="x").gang.key}) == 3


def test_with_no_mark_each_controller_is_a_gang():
    assert read().gang.key != read(owner="job-2").gang.key


def test_only_pods_with_a_size_form_gangs():
    assert read({"berth.dev/gang": "a"}, annotations={}).gang is None


def test_all_takes_a_leader_worker_sets_size():
    assert (
        read(
            {LWS + "group-key": "a"}, {"berth.dev/gang-size": " ALL ", LWS + "size": "4"}, kind="StatefulSet"
        ).gang.size
        == 4
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"owner": ""}, "needs the label berth.dev/gang"),
        ({"labels": {JOBSET + "jobset-uid": "u"}, "annotations": {"berth.dev/gang-size": "all"}}, "state a number"),
        ({"annotations": {"berth.dev/gang-size": "al"}}, "did you mean 'all'"),
        ({"annotations": {"berth.dev/gang-size": "0"}}, "1 or more"),
        ({"annotations": {"berth.dev/gang-size": "5001"}}, "limit of 5000"),
        ({"annotations": {"kueue.x-k8s.io/pod-group-total-count": "x"}}, "pod-group-total-count"),
    ],
)
def test_bad_sizes(options, message):
    assert message in read(**options).error


def test_a_long_name_is_cut_for_showing_and_still_tells_gangs_apart():
    one, other = (read(annotations={"scheduling.k8s.io/group-name": "g" * 300 + end}).gang for end in "ab")
    assert one.name == other.name == "g" * 253
    assert one.key != other.key
