"""What administrators see of Teams, and who may edit them."""

import json
import re

import pytest

from e2e.chart import HOME
from e2e.harness import condition_of, soon, until
from extender.kube.manifests.files import read_manifests
from extender.model.resources import GPU
from extender.sandbox.loading import load
from extender.sandbox.objects import node, pod, team

ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/berth-extender"


def condition(cluster, made, kind, status):
    """Wait for it, on the latest edit."""

    def current():
        manifest = cluster.read(made)
        found = condition_of(manifest, kind)
        is_current = found.get("observedGeneration") == manifest["metadata"]["generation"]
        return found if is_current and found["status"] == status else None

    return until(current, lambda: cluster.read(made).get("status"))


def shows(cluster, made, **figures):
    return cluster.status(made, lambda status: figures.items() <= status.items())


def events_on(cluster, made):
    path = f"/api/v1/events?fieldSelector=involvedObject.uid={made['metadata']['uid']}"
    return [each["message"] for each in cluster.api.get(path)["items"]]


def doctor(cluster, **options):
    text = cluster.berth("doctor", "--url", cluster.box.berth_url, "-o", "json", namespace=HOME, **options)
    return {each["check"]: each for each in json.loads(text)["findings"]}


def test_kubectl_and_the_metrics_show_what_a_team_has_and_an_idle_berth_writes_nothing(cluster):
    cluster.add_nodes(node("a", gpus=8), node("b", gpus=8))
    made = cluster.create(team("vision", cluster.namespace, gpus=32, weight=2))
    fallback = cluster.create(team("default", gpus=4))
    cluster.run("running", gpus=4)
    cluster.book("later", start=soon(3600), duration="1h")
    cluster.create(pod("huge", gpus=9))
    shows(cluster, made, inUse="4 gpu", booked="8 gpu", waiting=1, share="25%")
    shows(cluster, fallback, homeNamespace=HOME)
    assert [re.split(r"  +", line)[:8] for line in cluster.kubectl("get", "teams").splitlines()] == [
        ["NAME", "WEIGHT", "LIMIT", "IN USE", "BOOKED", "WAITING", "SHARE", "VALID"],
        ["default", "1 each", "4 gpu each", "0 gpu", "0 gpu", "0", "max 0%", "True"],
        ["vision", "2", "32 gpu", "4 gpu", "8 gpu", "1", "25%", "True"],
    ]
    for name, amount in {"in_use": 4, "booked": 8, "limit": 32}.items():
        assert cluster.metric(f"berth_team_{name}", team="vision", resource=GPU) == amount
    for name, amount in {"waiting_pods": 1, "weight": 2, "share_ratio": 0.25}.items():
        assert cluster.metric(f"berth_team_{name}", team="vision") == amount

    def writes():
        lines = cluster.kubectl("get", "--raw", "/metrics").splitlines()
        wanted = ("apiserver_request_total", 'resource="teams"', 'verb="PATCH"')
        return sum(int(line.split()[-1]) for line in lines if all(part in line for part in wanted))

    before = writes()
    cluster.restart_berth()
    used = cluster.metric("berth_team_usage_seconds", team="vision")
    until(lambda: cluster.metric("berth_team_usage_seconds", team="vision") > used + 3, "12 s at a share of 25%")
    assert writes() == before > 0
    cluster.finish("running")
    shows(cluster, made, inUse="0 gpu", share="0%")


def test_an_invalid_edit_is_reported_and_the_last_valid_spec_outlasts_a_restart(cluster):
    cluster.add_nodes(node("a", gpus=8))
    made = cluster.create(team("vision", cluster.namespace, gpus=8, duration={"default": "1h", "max": "2h"}))
    condition(cluster, made, "Valid", "True")
    valid = cluster.api.patch(made, {"spec": {"duration": {"max": None}, "limits": [{"resources": {GPU: 4}}]}})
    cluster.api.patch(made, {"spec": {"limits": [{"resources": {"gpu": 64}}]}})
    message = condition(cluster, made, "Valid", "False")["message"]
    assert message.endswith("did you mean 'nvidia.com/gpu'? The last valid spec stays in force.")
    assert cluster.read(made)["status"]["lastValid"] == valid["spec"]
    until(lambda: events_on(cluster, made))

    cluster.restart_berth()
    cluster.create(pod("large", gpus=8))
    cluster.refused("large", "limit")
    shows(cluster, made, limit="4 gpu", waiting=1)
    assert events_on(cluster, made) == [message]
    assert doctor(cluster, check=False)["teams"]["message"] == f"vision: {message}"
    cluster.api.patch(made, {"spec": {"limits": None}})
    condition(cluster, made, "Valid", "True")
    cluster.bound("large")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"wieght": 2}, 'unknown field "spec.wieght"'),
        ({"namespaceSelector": {"team": "a"}}, 'unknown field "spec.namespaceSelector.team"'),
        ({"weight": "2"}, "spec.weight in body must be of type number"),
        ({"limits": {"cpu": 8}}, "spec.limits"),
        ({"limits": [{}]}, "spec.limits[0].resources: Required value"),
    ],
)
def test_kubectl_refuses_a_spec_of_the_wrong_shape(cluster, spec, message):
    assert message in cluster.kubectl("apply", "-f", "-", input=json.dumps(team("vision", **spec)), check=False)


def test_a_team_that_was_never_valid_says_that_it_has_no_effect(cluster):
    made = cluster.create(team("vision", cluster.namespace, weight=0))
    assert condition(cluster, made, "Valid", "False")["message"] == (
        "spec.weight: 0 is not between 0.001 and 1000000. The Team has no effect until it is mended."
    )


def test_a_team_that_loses_a_namespace_says_so_until_it_has_it(cluster):
    selector = {"matchLabels": {"kubernetes.io/metadata.name": cluster.namespace}}
    loser = cluster.create(team("selects", namespaceSelector=selector))
    winner = cluster.create(team("names", cluster.namespace, limits=[{"resources": {"nvidia.com/gpus": 8}}]))
    assert f"{cluster.namespace} to Team names" in condition(cluster, loser, "Conflict", "True")["message"]
    condition(cluster, winner, "Conflict", "False")
    finding = doctor(cluster)["teams"]
    assert finding["level"] == "warning"
    assert "names: It limits nvidia.com/gpus, which no node has. selects: It loses" in finding["message"]
    cluster.delete(winner)
    condition(cluster, loser, "Conflict", "False")
    shows(cluster, loser, namespaces=1)


def test_no_role_for_tenants_can_edit_a_team_even_across_the_cluster(cluster):
    def may(verb, subresource=""):
        attributes = {"verb": verb, "group": "berth.dev", "resource": "teams", "subresource": subresource}
        review = {"spec": {"user": "tenant", "resourceAttributes": attributes}}
        return cluster.api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
            "allowed"
        ]

    roles = ("admin", "edit", "berth-booker", "berth-reader")
    for role in roles:
        cluster.kubectl("create", "clusterrolebinding", f"tenant-{role}", f"--clusterrole={role}", "--user=tenant")
    until(lambda: may("list") and may("watch"), "the built-in roles to take in berth-view")
    verbs = ("create", "update", "patch", "delete", "deletecollection")
    assert [(verb, part) for verb in verbs for part in ("", "status") if may(verb, part)] == []
    cluster.kubectl("delete", "clusterrolebinding", *(f"tenant-{role}" for role in roles))


def test_berth_and_doctor_say_so_when_teams_may_not_be_listed(cluster):
    made = cluster.create(team("vision", cluster.namespace, gpus=0))
    condition(cluster, made, "Valid", "True")
    rules = cluster.api.get(ROLE)["rules"]
    older = [rule | {"resources": [each for each in rule["resources"] if each != "teams"]} for rule in rules]
    cluster.api.request("PATCH", ROLE, {"rules": [rule for rule in older if rule["resources"]]})
    try:
        assert "all Teams and their limits are ignored" in doctor(cluster, check=False)["permissions"]["message"]
        cluster.restart_berth()
        assert "may not list teams.berth.dev" in cluster.box.processes["berth"].log.read_text()
    finally:
        cluster.api.request("PATCH", ROLE, {"rules": rules})
    until(lambda: cluster.metric("berth_teams") == 1, "Berth to find the Team without a restart")


def test_a_dump_of_an_invalid_team_loads_with_its_last_valid_spec(cluster, tmp_path):
    made = cluster.create(team("vision", cluster.namespace, gpus=8))
    condition(cluster, made, "Valid", "True")
    cluster.api.patch(made, {"spec": {"weight": 0}})
    condition(cluster, made, "Valid", "False")
    (tmp_path / "dump.yaml").write_text(cluster.kubectl("get", "teams", "-o", "yaml"))
    cluster.delete(made)
    load(cluster.api, read_manifests(tmp_path / "dump.yaml"))
    shows(cluster, made, limit="8 gpu")
    assert "stays in force" in condition(cluster, made, "Valid", "False")["message"]
