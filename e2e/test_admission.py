"""The chart's admission policy and adoption webhook, with controllers and schedulers under their real names."""

import os
from base64 import b64encode

import pytest
import trustme
import yaml

from e2e.chart import CHART, HOME, ChartSandbox, helm, render
from e2e.harness import Cluster, until
from extender.kube.api.client import ApiError
from extender.sandbox.api import Api
from extender.sandbox.binaries import KUBERNETES
from extender.sandbox.objects import deployment, job, node, pod

ADOPT = "--set=adopt.enabled=true"
STOCK = "default-scheduler"


def posing_as(box, user):
    config = yaml.safe_load(box.kubeconfig.read_text())
    config["users"][0]["user"]["as"] = user
    (box.folder / user).write_text(yaml.safe_dump(config))
    return box.folder / user


def label(box, namespace, key):
    box.api.request("PATCH", f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": {key: "true"}}})


def refusal(api, path, manifest):
    try:
        api.request("POST", f"/api/v1/namespaces/{path}?dryRun=All", manifest)
    except ApiError as error:
        return str(error)
    return ""


def daemon_set(name, **options):
    made = deployment(name, 1, **options) | {"kind": "DaemonSet"}
    del made["spec"]["replicas"]
    return made


def adopts(box):
    made = box.api.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod("p", scheduler=STOCK))
    return made["spec"]["schedulerName"] == "berth"


@pytest.fixture(scope="module", params=os.environ.get("BERTH_VERSIONS", KUBERNETES).split())
def guarded(request):
    """A namespace under the policy, on a cluster of one node."""
    with ChartSandbox(request.param) as box:
        box.install(ADOPT, "--set=admissionPolicy.enabled=true")
        box.run(
            "kube-controller-manager",
            box.bin / "kube-controller-manager",
            f"--kubeconfig={box.kubeconfig}",
            "--use-service-account-credentials",
            "--controllers=daemonset,deployment,replicaset,job",
            "--leader-elect=false",
            "--secure-port=0",
        )
        stock = [f"--kubeconfig={posing_as(box, 'system:kube-scheduler')}", "--leader-elect=false", "--secure-port=0"]
        box.run("stock-scheduler", box.bin / "kube-scheduler", *stock)
        box.replica.start_scheduler(box.account)
        box.start_berth()
        box.route_webhook()
        cluster = Cluster(box, "team")
        cluster.add_nodes(node("a", cpu=64, gpus=8))
        for namespace in ("team", "kube-system", HOME):
            label(box, namespace, "berth.dev/enforce")
        label(box, "default", "berth.dev/adopt")
        until(lambda: refusal(box.api, "team/pods", pod("p", scheduler=STOCK)), "the policy to be in force")
        yield cluster


@pytest.fixture(scope="module")
def tenant(guarded):
    """A user who may do anything in the namespace."""
    guarded.kubectl("create", "serviceaccount", "tenant")
    guarded.kubectl("create", "rolebinding", "all", "--clusterrole=cluster-admin", "--serviceaccount=team:tenant")
    api = Api(guarded.api.url, guarded.box.ca, guarded.kubectl("create", "token", "tenant").strip())
    until(lambda: api.has("/api/v1/namespaces/team/pods"))
    return api


def test_the_policy_is_off_by_default():
    def kinds(*words):
        return {each["kind"] for each in render(*words)}

    added = kinds("--set=admissionPolicy.enabled=true") - kinds()
    assert added == {"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        pytest.param({"nodeName": "a"}, "use a nodeSelector", id="by naming a node"),
        pytest.param({"scheduler": ""}, "set spec.schedulerName", id="by naming no scheduler"),
        pytest.param({"scheduler": "volcano"}, "set spec.schedulerName", id="by naming another scheduler"),
    ],
)
def test_a_pod_cannot_go_round_berth_in_a_chosen_namespace(guarded, tenant, options, advice):
    assert advice in refusal(tenant, "team/pods", pod("p", **options))
    for namespace in ("kube-public", "kube-system", HOME):
        assert refusal(guarded.api, f"{namespace}/pods", pod("p", **options)) == ""


def test_a_pod_cannot_pass_for_a_daemon_or_a_static_pod(guarded, tenant):
    real = guarded.create(daemon_set("real", scheduler=STOCK))["metadata"]
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "real", "uid": real["uid"], "controller": True}
    owned, mirror = pod("owned", scheduler=STOCK), pod("mirror", nodeName="a")
    owned["metadata"]["ownerReferences"] = [owner]
    mirror["metadata"]["annotations"]["kubernetes.io/config.mirror"] = "x"
    assert "set spec.schedulerName" in refusal(tenant, "team/pods", owned)
    assert "use a nodeSelector" in refusal(tenant, "team/pods", mirror)


def test_a_kubelet_may_record_its_static_pod(guarded):
    guarded.kubectl("create", "rolebinding", "nodes", "--clusterrole=system:node", "--group=system:nodes")
    words = ["create", "-f-", "--dry-run=server", "--as=system:node:a", "--as-group=system:nodes"]
    assert "created" in guarded.kubectl(*words, input=yaml.safe_dump(pod("static", scheduler=STOCK, nodeName="a")))


@pytest.mark.parametrize("path", ["bindings", "pods/waiting/binding"])
def test_a_tenant_cannot_bind_its_own_pod(guarded, tenant, path):
    waiting = guarded.create(pod("waiting", gpus=9))
    binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "waiting"}, "target": {"name": "a"}}
    assert "a Binding goes round Berth" in refusal(tenant, f"team/{path}", binding)
    guarded.delete(waiting)


def test_daemon_sets_and_controllers_go_on_working(guarded):
    guarded.create(
        daemon_set("logs", scheduler=STOCK), daemon_set("miner", gpus=1), deployment("web", 2), job("job", 2)
    )
    for name, count in {"logs": 1, "miner": 1, "web": 2, "job": 2}.items():
        assert guarded.all_bound(count, name) == {"a": count}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("gpu", {"gpus": 8}),
        ("init", {"initContainers": pod("p", gpus=8)["spec"]["containers"][:1]}),
        ("claim", {"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]}),
    ],
)
def test_a_daemon_set_that_takes_devices_must_go_through_berth(guarded, name, options):
    made = daemon_set(name, scheduler=STOCK, **options)
    made["spec"]["template"]["spec"]["containers"][0]["name"] = "other"
    if options.keys() - guarded.create(made)["spec"]["template"]["spec"].keys() == {"resourceClaims"}:
        pytest.skip("this version drops resourceClaims")
    guarded.told(name, "set spec.schedulerName")


def test_an_adopted_pod_is_admitted(guarded):
    label(guarded.box, "team", "berth.dev/adopt")
    try:
        until(lambda: not refusal(guarded.api, "team/pods", pod("p", scheduler=STOCK)), "the webhook to answer")
        assert guarded.run("adopted", scheduler=STOCK) == "a"
    finally:
        guarded.kubectl("label", "namespace", "team", "berth.dev/adopt-")
        until(lambda: refusal(guarded.api, "team/pods", pod("p", scheduler=STOCK)))


def sync(cluster, *words):
    """As Argo CD does: render with no cluster to look things up in, and apply."""
    wanted = ("Deployment", "Secret", "MutatingWebhookConfiguration")
    rendered = render(ADOPT, "--set=nodeSelector.real=node", *words, version="v1.34")
    text = yaml.safe_dump_all(each for each in rendered if each["kind"] in wanted)
    cluster.kubectl("apply", "-f-", input=text, namespace=HOME)
    cluster.box.route_webhook()


def test_adoption_goes_on_when_a_sync_brings_a_new_certificate(guarded):
    box = guarded.box
    until(lambda: adopts(box))
    sync(guarded)
    until(lambda: not adopts(box), "the API server to take up the new CA")
    box.replica.mount_certificate()
    until(lambda: adopts(box), "Berth to take up the new certificate")


def test_with_a_certificate_of_ones_own_a_sync_changes_nothing(guarded, tmp_path):
    box, authority = guarded.box, trustme.CA()
    issued = authority.issue_cert(f"berth.{HOME}.svc")
    data = {"tls.crt": issued.cert_chain_pems[0].bytes(), "tls.key": issued.private_key_pem.bytes()}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "own", "namespace": HOME}}
    box.api.create(secret | {"data": {name: b64encode(pem).decode() for name, pem in data.items()}})
    authority.cert_pem.write_to_path(tmp_path / "ca")
    own = ["--set=adopt.certificate.secretName=own", f"--set-file=adopt.certificate.caBundle={tmp_path / 'ca'}"]
    assert render(ADOPT, *own) == render(ADOPT, *own)
    sync(guarded, *own)
    until(lambda: not adopts(box), "the API server to take up the new CA")
    box.replica.mount_certificate()
    until(lambda: adopts(box), "Berth to take up the new certificate")
    assert "go together" in helm("template", CHART, "--kube-version=1.34", ADOPT, own[0], check=False)
