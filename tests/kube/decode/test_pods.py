import msgspec
import pytest

from extender.kube.decode.pod_wire import WirePod
from extender.kube.decode.pods import read_pod
from extender.model.times import format_time


def container(name="c", *, sidecar=False, **requests):
    return {"name": name, "resources": {"requests": requests}} | ({"restartPolicy": "Always"} if sidecar else {})


def requests_of(status=None, **spec):
    body = msgspec.json.encode({"metadata": {"name": "p"}, "spec": spec, "status": status or {}})
    return dict(read_pod(msgspec.json.decode(body, type=WirePod)).requests)


@pytest.mark.parametrize(
    ("init", "more", "cpu"),
    [
        pytest.param([], {}, 4000, id="containers add up"),
        pytest.param([container(cpu="250m", sidecar=True)], {}, 4250, id="a sidecar adds"),
        pytest.param([container(cpu="6"), container(cpu="5")], {}, 6000, id="the largest init container is the peak"),
        pytest.param([container(cpu="1", sidecar=True), container(cpu="6")], {}, 7000, id="a sidecar before init"),
        pytest.param([container(cpu="6"), container(cpu="1", sidecar=True)], {}, 6000, id="a sidecar after init"),
        pytest.param([], {"resources": {"requests": {"cpu": "5"}}, "overhead": {"cpu": "1"}}, 6000, id="pod level"),
        pytest.param([], {"resources": {"requests": {"memory": "1"}}}, 4000, id="pod level names other resources"),
    ],
)
def test_request_arithmetic(init, more, cpu):
    requests = requests_of(containers=[container(cpu="3"), container(cpu="1")], initContainers=init, **more)
    assert (requests["cpu"], requests["pods"]) == (cpu, 1)


def test_a_resize_counts_the_larger_of_spec_and_status():
    status = {"containerStatuses": [container(cpu="3", memory="1")]}
    assert requests_of(status, containers=[container(cpu="1", memory="2")]) == {"cpu": 3000, "memory": 2, "pods": 1}


def test_rounding_comes_after_adding():
    assert requests_of(containers=[container(memory="1500m")] * 2)["memory"] == 3


@pytest.mark.parametrize(
    ("metadata", "error"),
    [
        ({"labels": {"berth.dev/gang-size": "2"}}, "belongs among the pod's annotations"),
        ({"annotations": {"berth.dev/gang": "g"}}, "belongs among the pod's labels"),
    ],
)
def test_a_label_and_an_annotation_are_not_mistaken_for_each_other(metadata, error):
    body = msgspec.json.encode({"metadata": {"name": "p", **metadata}, "spec": {}})
    assert error in read_pod(msgspec.json.decode(body, type=WirePod)).error


@pytest.mark.parametrize(
    "infeasible",
    [{"conditions": [{"type": "PodResizePending", "reason": "Infeasible"}]}, {"resize": "Infeasible"}],
    ids=["by a condition", "as until 1.32"],
)
def test_an_infeasible_resize_counts_by_the_status_alone(infeasible):
    status = {"containerStatuses": [container(cpu="1")], **infeasible}
    assert requests_of(status, containers=[container(cpu="1000")])["cpu"] == 1000
    status = {"resources": {"requests": {"cpu": "2"}}, **infeasible}
    assert requests_of(status, containers=[container()], resources={"requests": {"cpu": "1000"}})["cpu"] == 2000


@pytest.mark.parametrize(("disrupted", "succeeded"), [("True", False), ("False", True)])
def test_a_victim_that_exits_cleanly_has_not_succeeded(disrupted, succeeded):
    status = {"phase": "Succeeded", "conditions": [{"type": "DisruptionTarget", "status": disrupted}]}
    pod = read_pod(
        msgspec.json.decode(msgspec.json.encode({"metadata": {}, "spec": {}, "status": status}), type=WirePod)
    )
    assert (pod.finished, pod.succeeded) == (True, succeeded)


def exited(time):
    return {"terminated": {"finishedAt": format_time(time)}}


LOST = {"terminated": {"reason": "ContainerStatusUnknown", "finishedAt": None}}


@pytest.mark.parametrize(
    ("phase", "unready", "states", "stopped"),
    [
        pytest.param("Failed", 10, [exited(20), exited(30)], 30, id="when its last container did"),
        pytest.param("Succeeded", 5, [exited(20)], 20, id="even if it never was ready"),
        pytest.param("Failed", 5, [exited(20), {"waiting": {}}], 20, id="or its init container failed"),
        pytest.param("Failed", 10, [], 10, id="or else when it became unready"),
        pytest.param("Failed", 90, [exited(6), {"running": {}}], 90, id="as when its node died"),
        pytest.param("Failed", 5, [exited(6), LOST], None, id="not at its start, if its image never came"),
        pytest.param("Running", 10, [exited(20)], None, id="not while it runs"),
    ],
)
def test_when_a_pod_stopped(phase, unready, states, stopped):
    status = {
        "phase": phase,
        "startTime": format_time(5),
        "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": format_time(unready)}],
        "containerStatuses": [{"state": state} for state in states],
    }
    body = msgspec.json.encode({"metadata": {"name": "p"}, "spec": {"nodeName": "a"}, "status": status})
    assert read_pod(msgspec.json.decode(body, type=WirePod)).stopped == stopped


def test_a_pod_that_its_kubelet_refused_stopped_as_it_started():
    status = {"phase": "Failed", "reason": "UnexpectedAdmissionError", "startTime": format_time(5)}
    body = msgspec.json.encode({"metadata": {"name": "p"}, "spec": {"nodeName": "a"}, "status": status})
    pod = read_pod(msgspec.json.decode(body, type=WirePod))
    assert pod.started == pod.stopped == 5
