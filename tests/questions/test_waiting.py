import msgspec
import pytest

from extender.kube.decode.pod_wire import WirePod
from extender.kube.kinds import PODS
from extender.model.errors import InputError
from extender.questions.explaining import ExplainRequest
from extender.questions.own_pods import OwnPods
from extender.questions.waiting import Explain, ListQueue
from extender.report.discretion import without_quotes
from extender.sandbox import objects
from tests.builders import cluster, node

NOW = 1000


def wire(namespace, name, **options):
    manifest = objects.pod(name, **options)
    manifest["metadata"] |= {"namespace": namespace, "uid": f"{namespace}-{name}"}
    return msgspec.json.decode(msgspec.json.encode(manifest), type=WirePod)


MINE = wire("vision", "mine", berth={"constraints": "project = mine"})
GANG, SIZE = {"berth.dev/gang": "theirs"}, {"gang-size": "1"}
THEIRS = wire("speech", "theirs", labels=GANG, berth={"drivers": "secret"} | SIZE)


def viewers_state():
    return cluster(node("a"), *(without_quotes(PODS.read(each)) for each in (MINE, THEIRS)))


def ask(question, state=None):
    """Both ways as JSON."""
    received = msgspec.json.decode(msgspec.json.encode(question), type=type(question))
    return question.read_answer(msgspec.json.encode(received.answer(state or viewers_state(), NOW)))


def reasons(queue):
    return {row.name: row.reason for row in queue.workloads}


def test_only_the_pods_that_she_sends_get_a_detailed_reason():
    state = viewers_state()
    before = dict(state.pods)
    told = reasons(ask(ListQueue(None, OwnPods("vision", [MINE])), state))
    assert ("project = mine" in told["mine"], told["theirs"]) == (True, "No node suits it.")
    assert state.pods == before
    assert set(reasons(ask(ListQueue(None, None), state)).values()) == {"No node suits it."}
    assert "secret" in reasons(ask(ListQueue(None, OwnPods("speech", [THEIRS]))))["theirs"]


def test_naming_another_teams_namespace_tells_nothing_of_its_pods():
    nothing = OwnPods("speech", [])
    assert reasons(ask(ListQueue("speech", nothing))) == {}
    assert ask(Explain(ExplainRequest(namespace="speech", target="theirs"), nothing)) is None
    joining = ExplainRequest(namespace="speech", manifests=[objects.pod("joining", labels=GANG, berth=SIZE)])
    assert "secret" not in repr(ask(Explain(joining, nothing)))
    assert "secret" in repr(ask(Explain(joining, OwnPods("speech", [THEIRS]))))


def test_a_request_cannot_widen_what_it_may_see():
    request = ExplainRequest(namespace="speech", target="theirs", visible=None)
    with pytest.raises(InputError, match="the right to list pods in namespace speech"):
        ask(Explain(request, OwnPods("vision", [MINE, THEIRS])))


def test_a_pod_that_the_viewer_has_yet_to_see_is_explained():
    request = ExplainRequest(namespace="vision", target="new")
    assert ask(Explain(request, OwnPods("vision", [wire("vision", "new")]))).expected_node == "a"


def test_a_manifest_without_a_kind_is_refused():
    with pytest.raises(msgspec.ValidationError, match="kind"):
        msgspec.json.decode(b'{"namespace": "a", "manifests": [{"apiVersion": "v1"}]}', type=ExplainRequest)
