import msgspec
import pytest

from extender.cli.explain.text import print_report
from extender.kube.manifests.expand import read_object
from extender.model.errors import InputError
from extender.model.maintenance import NodeClaim
from extender.model.pod import Controller
from extender.model.records import DisruptionBudget
from extender.questions.explaining import ExplainRequest, answer_explain
from extender.report.explain import Report
from extender.report.queue import QueueRequest, list_queue
from extender.sandbox import objects
from tests.builders import JOB, booking, cluster, gang, gpu_limit, hours, node, pod, policy, team, timed, waiting

NOW = 1000
MINE = frozenset({"default"})


def ask(state, target="", **request):
    return answer_explain(state, ExplainRequest(namespace="default", target=target, **request), NOW)


@pytest.fixture
def text(capsys):
    def printed(report, verbose=False):
        print_report(msgspec.json.decode(msgspec.json.encode(report), type=Report), verbose=verbose)
        return capsys.readouterr().out

    return printed


def busy(**options):
    return timed(500, name="busy", gpus=8, on="a", started=NOW, **options)


@pytest.mark.parametrize(
    ("target", "found"),
    [
        ("job/batch", "job/batch"),
        ("Jobs.batch/batch", "job/batch"),
        ("batch", "job/batch"),
        ("task", "pod/task"),
        ("po/task", "pod/task"),
        ("default/task", "pod/task"),
        ("deploy/web", "deployment/web"),
        ("cj/nightly", "cronjob/nightly"),
        ("gang/g", "gang/g"),
        ("job/task", None),
        ("job/theirs", None),
    ],
)
def test_work_is_found_by_the_names_that_kubectl_takes(target, found):
    state = cluster(
        node("a"),
        waiting("task", controller=JOB),
        waiting(controller=Controller("ReplicaSet", "web-5d8", "w"), labels={"pod-template-hash": "5d8"}),
        waiting(controller=Controller("Job", "nightly-29971200", "n")),
        waiting(controller=Controller("Job", "theirs", "t"), namespace="other"),
        *gang(2),
    )
    assert getattr(ask(state, target), "workload", None) == found


def test_it_leads_with_the_answer_and_agrees_with_the_queue(text):
    state = cluster(node("a", gpus=8), busy(namespace="lab"), *(waiting(gpus=8, controller=JOB) for _ in range(2)))
    report, row = ask(state, "job/batch"), list_queue(state, QueueRequest(), NOW).workloads[-1]
    assert (report.reason, report.expected_start, report.position) == (row.reason, row.expected_start, 1)
    lines = text(report).splitlines()
    assert lines[0].startswith("job/batch waits. Expected start: ")
    assert "(1970-01-01T00:25:00Z), in 8m20s, with the first pod on a" in lines[0]
    assert "  - pod/busy in lab, with 8 GPUs on a, until 1970-01-01T00:25:00Z" in lines
    assert "  - 1 node had too little nvidia.com/gpu free" in lines


@pytest.mark.parametrize(
    "obstacles",
    [
        [busy(namespace="secret")],
        [booking("busy", on=["a"], namespace="secret", start=hours(2))],
        [
            busy(namespace="secret"),
            node("b", gpus=8),
            team("t", namespaces=["default", "secret"], limits=[gpu_limit(8)]),
        ],
        [
            busy(namespace="secret", berth={"interruptible": "true"}),
            DisruptionBudget("secret/busy", "secret", (), 0),
        ],
    ],
    ids=["a pod", "a booking", "a team's other namespace", "a budget"],
)
def test_what_is_in_the_way_is_named_only_to_those_who_may_see_it(obstacles):
    state = cluster(node("a", gpus=8), *obstacles, waiting("w", gpus=8))
    everything, own = (msgspec.json.encode(ask(state, "w", visible=visible)).decode() for visible in (None, MINE))
    assert ("busy" in everything, "secret" in everything) == (True, True)
    assert ("busy" in own, "secret" in own, "another namespace" in own) == (False, False, True)


def test_another_namespaces_work_is_not_explained():
    with pytest.raises(InputError, match="right to list pods in namespace default"):
        ask(cluster(node("a"), waiting("w")), "w", visible=frozenset({"other"}))


def test_a_budget_that_keeps_an_owner_out_is_named():
    guest = pod("guest", gpus=8, on="a", berth={"interruptible": "true"})
    budget = DisruptionBudget("default/keep", "default", (), 0)
    state = cluster(node("a", gpus=8), booking(on=["a"]), guest, budget, waiting("w", gpus=8, labels={"run": "big"}))
    assert "PodDisruptionBudget keep forbids it" in ask(state, "w").in_the_way[0].text


def test_whom_it_will_preempt_is_named():
    state = cluster(node("a"), pod("low", cpu=8, on="a", grace=30), waiting("w", cpu=8, priority=100))
    assert [each.text for each in ask(state, "w").in_the_way] == [
        "pod/low in default, with 8 cpu on a, with no stated end; its priority, 0, is lower, "
        "so it is expected to be preempted"
    ]


def low(name="low", gpus=8, grace=30, **options):
    return pod(name, gpus=gpus, on="a", grace=grace, **options)


def budget(allowed):
    return DisruptionBudget("default/keep", "default", (), allowed)


GUEST = {"interruptible": "true"}


@pytest.mark.parametrize(
    ("objects", "starts", "ending"),
    [
        pytest.param(
            [low(berth=GUEST), budget(0), waiting("w", gpus=8, priority=9)],
            True,
            "expected to be preempted, despite its PodDisruptionBudget",
            id="kube-scheduler preempts through a budget",
        ),
        pytest.param(
            [low(berth=GUEST), policy(evictions="Reported"), waiting("w", gpus=8, priority=9)],
            True,
            "expected to be preempted",
            id="and whatever the policy says",
        ),
        pytest.param(
            [low(grace=0), waiting("w", gpus=8, priority=9)], True, "expected to be preempted", id="no grace period"
        ),
        pytest.param(
            [low(), waiting("high", gpus=4, priority=9), waiting("w", gpus=4)],
            True,
            "no stated end; it is expected to be evicted",
            id="another pod preempts",
        ),
        pytest.param(
            [low(), budget(0), *gang(2, "w", gpus=4, priority=9)],
            False,
            "PodDisruptionBudget keep forbids it",
            id="a gang heeds a budget",
        ),
        pytest.param(
            [low(), policy(evictions="Reported"), *gang(2, "w", gpus=4, priority=9)],
            False,
            "so Berth does not evict it",
            id="and the policy",
        ),
        pytest.param(
            [low("one", 4, berth=GUEST), low("two", 4, berth=GUEST), budget(1), waiting("w", gpus=8)],
            False,
            "keep lets only 1 of the pods there go at once",
            id="a budget allows too few",
        ),
        pytest.param(
            [low(berth=GUEST, priority=9), budget(0), waiting("w", gpus=8)],
            False,
            "interruptible, with no stated end",
            id="no budget is blamed for a pod that would stay anyway",
        ),
        pytest.param(
            [busy(), booking(on=["a"], start=NOW + 600), waiting("w", gpus=8)],
            False,
            "booking default/b, on a, from 1970-01-01T00:26:40Z, with no end",
            id="a booking behind a pod",
        ),
    ],
)
def test_what_it_says_of_an_obstacle_agrees_with_the_start(objects, starts, ending):
    report = ask(cluster(node("a", gpus=8), *objects), "w")
    assert bool(report.expected_start) == starts
    assert report.in_the_way[0].text.endswith(ending)


def test_a_gang_is_told_of_the_work_on_all_its_nodes():
    state = cluster(node("a", gpus=8), node("b", gpus=8), busy(), *gang(2, gpus=8))
    assert [each.name for each in ask(state, "gang/g").in_the_way] == ["busy"]


def test_ranking_keys_are_kept_for_verbose(text):
    report = ask(cluster(node("a", gpus=8), waiting("w", gpus=1)), "w")
    assert text(report) == "pod/w can start now, on a.\n"
    assert "Fragmentation" in text(report, verbose=True)


@pytest.mark.parametrize("claims", [[], [NodeClaim("claim", "a", None)]])
def test_autoscalers_are_spoken_of_only_where_there_is_one(text, claims):
    state = cluster(node("a", gpus=8), booking(on=["a"], start=hours(2)), waiting("w", gpus=8), *claims)
    assert ("autoscaler" in text(ask(state, "w"))) == bool(claims)


@pytest.mark.parametrize("on_the_template", [{}, {"duration": "1h"}])
def test_a_duration_on_the_job_itself_is_not_ignored_in_silence(on_the_template):
    job = objects.job("train", 1, berth=on_the_template)
    job["metadata"] |= {"annotations": {"berth.dev/duration": "1h"}, "uid": JOB.uid}
    running = pod(on="a", controller=JOB, berth=on_the_template, started=NOW)
    state = cluster(node("a"), read_object(job), running)
    for notes in (ask(state, manifests=[job]).causes, ask(state, "job/batch").warnings):
        assert ["move it to spec.template.metadata" in note for note in notes] == [True] * (not on_the_template)


def test_a_claim_in_the_same_file_does_not_count_as_missing():
    job = objects.job("train", 1, volumes=[{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}])
    claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}}
    state = cluster(node("a"))
    assert ask(state, manifests=[job]).reason == "Its volume claim 'data' does not exist."
    assert ask(state, manifests=[claim, job]).starting_now == 1
    assert not state.pods


def test_a_reason_that_ends_in_a_question_gets_no_full_stop():
    typed = objects.pod("w", berth={"duraton": "2h"})
    assert ask(cluster(node("a")), manifests=[typed]).reason.endswith("did you mean 'berth.dev/duration'?")
