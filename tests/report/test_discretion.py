import msgspec
import pytest
from msgspec.structs import replace

from extender.placement.queries.gang_waits import unknown_cause
from extender.placement.stack import place
from extender.report.discretion import without_quotes
from extender.report.queue import QueueRequest, list_queue
from tests.builders import cluster, node, pod, waiting

SECRETS = {
    "a constraint": {"constraints": "secret-key = secret"},
    "a container's constraint": {"constraints.main": "project regexp secret's"},
    "a pattern that cannot be read": {"constraints": "project regexp (secret"},
    "a duration that cannot be read": {"duration": "secret"},
    "a value of several lines": {"gang-topology": "rack\nsecret secret=secret"},
}


@pytest.mark.parametrize("annotations", SECRETS.values(), ids=SECRETS)
def test_no_reason_quotes_an_annotation_nor_does_kube_schedulers_message(annotations):
    written = waiting("theirs", berth=annotations)
    refusal = place(cluster(node("a"), written), written, None, 10).verdict.refusals[0].reason.text
    written = replace(written, message=f"0/1 nodes are available: 1 {refusal}. preemption: not helpful")

    def all_that_is_said(pod):
        return msgspec.json.encode(list_queue(cluster(node("a"), pod), QueueRequest(), 10)).decode(), pod.message

    assert all("secret" in text for text in all_that_is_said(written))
    assert not any("secret" in text for text in all_that_is_said(without_quotes(written)))


def test_a_pod_is_placed_as_before():
    state = cluster(node("a", labels={"project": "x"}), node("b", labels={"project": "y"}))
    for project, name in (("x", "a"), ("y", "b"), ("z", None)):
        asking = without_quotes(pod(berth={"constraints": f"project = {project}\ndistinct_hosts"}))
        assert (place(state, asking, None, 0).node or None) == name


def test_a_refusal_by_kube_scheduler_is_still_known_for_one():
    message = """0/2 nodes are available: 2 node(s) can't allocate "it's \\"secret\\"" for claim 'secret"""
    said = unknown_cause(without_quotes(waiting(message=message)))
    assert said == "0/2 nodes are available: 2 node(s) can't allocate '...' for claim '...'"
