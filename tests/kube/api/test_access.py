import asyncio
import json
import ssl
from pathlib import Path

import pytest
import trustme
import yaml

from extender.kube.api import access
from extender.kube.api.access import Access
from extender.kube.api.client import connect
from extender.model.errors import InputError

SERVER = "https://127.0.0.1:1"
PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "command": "true"}


def kubeconfig(user=None, cluster=None, **top):
    return yaml.safe_dump(
        {
            "current-context": "lab",
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab", "namespace": "team"}}],
            "clusters": [{"name": "lab", "cluster": {"server": SERVER} | (cluster or {})}],
            "users": [{"name": "lab", "user": user}],
        }
        | top
    )


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "config").write_text(text)
        return asyncio.run(Access(str(tmp_path / "config")).load())

    return load


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no current-context"),
        ("- a list", "Expected `object`"),
        ("token: secret: x", "not YAML on line 1"),
        (kubeconfig(**{"current-context": "lob"}), "no context 'lob'; did you mean 'lab'"),
        (kubeconfig(clusters=None), "no cluster 'lab'"),
        (kubeconfig(cluster={"server": "127.0.0.1:1"}), "must begin with https://"),
        (kubeconfig(cluster={"proxy-url": "socks5://u:secret@127.0.0.1:1"}), "cannot use a socks5 proxy"),
        (kubeconfig(cluster={"certificate-authority": "absent.pem"}), "absent.pem"),
        (kubeconfig(cluster={"certificate-authority-data": "AAAA"}), "no certificate"),
        (kubeconfig({"auth-provider": {"name": "azure"}}), "cannot use the auth-provider azure"),
        (kubeconfig({"as-groups": ["a"]}), "need `as`"),
        (kubeconfig({"exec": {"command": "true"}}), "apiVersion"),
        (kubeconfig({"exec": PLUGIN}), "printed no ExecCredential"),
        (kubeconfig({"exec": PLUGIN | {"command": "echo", "args": ['{"status": {}}']}}), "neither a token nor"),
        (kubeconfig({"exec": PLUGIN | {"command": "./absent", "installHint": "Ask Ann."}}), "directory. Ask Ann."),
        (kubeconfig({"exec": PLUGIN | {"interactiveMode": "Always"}}), "needs a terminal"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_what_cannot_be_used_is_refused_with_its_cause_and_no_secret(load, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load(text)
    assert "secret" not in str(refusal.value)


def test_a_token_is_sent_only_over_tls(load):
    assert asyncio.run(load(kubeconfig({"token": "t"})).headers()) == [("Authorization", "Bearer t")]
    assert asyncio.run(load(kubeconfig({"token": "t"}, {"server": "http://127.0.0.1:1"})).headers()) == []


def test_an_exec_plugins_certificate_is_presented(load, monkeypatch):
    issued, loaded = trustme.CA().issue_cert("ann"), []
    cert, key = issued.cert_chain_pems[0].bytes().decode(), issued.private_key_pem.bytes().decode()
    reply = json.dumps({"status": {"clientCertificateData": cert, "clientKeyData": key}})
    monkeypatch.setattr(ssl.SSLContext, "load_cert_chain", lambda _, path, keyfile: loaded.extend([path, keyfile]))
    load(kubeconfig({"exec": PLUGIN | {"command": "printf", "args": ["%s", reply]}}))
    assert [Path(each).read_text() for each in loaded] == [cert, key]


def test_certificates_are_checked_but_not_by_python_3_13s_strict_rules(load, monkeypatch):
    def strict(**_):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    tls = load(kubeconfig()).tls
    assert (tls.verify_mode, ssl.VERIFY_X509_STRICT in tls.verify_flags) == (ssl.CERT_REQUIRED, False)


def test_renewed_credentials_are_for_the_context_that_the_command_began_with(tmp_path):
    async def renewed():
        async with connect(Access(str(tmp_path / "config"))) as client:
            (tmp_path / "config").write_text(kubeconfig(**{"current-context": "prod"}))
            return await client.access.load()

    (tmp_path / "config").write_text(kubeconfig())
    assert asyncio.run(renewed()).context == "lab"


@pytest.mark.parametrize(
    ("has_file", "prefers_pod", "namespace"),
    [
        pytest.param(False, False, "pods-own", id="a command with no kubeconfig uses the pod's account"),
        pytest.param(True, False, "team", id="a command prefers the kubeconfig"),
        pytest.param(True, True, "pods-own", id="serve prefers the pod's account"),
    ],
)
def test_in_a_pod(tmp_path, monkeypatch, has_file, prefers_pod, namespace):
    for name in ("KUBECONFIG", "POD_NAMESPACE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setattr(access.config, "load_incluster_config", lambda settings: setattr(settings, "host", SERVER))
    monkeypatch.setattr(access, "_POD_NAMESPACE", tmp_path / "namespace")
    (tmp_path / "namespace").write_text("pods-own")
    if has_file:
        (tmp_path / ".kube").mkdir()
        (tmp_path / ".kube/config").write_text(kubeconfig())
    assert asyncio.run(Access(prefers_pod=prefers_pod).load()).namespace == namespace
