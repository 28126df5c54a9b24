import pytest

from extender.kube.manifests.files import read_manifests
from extender.model.errors import InputError

NODE = "apiVersion: v1\nkind: Node\nmetadata: {name: a, creationTimestamp: 2027-01-15T20:00:00Z}\n"
ITEM = '{"metadata": {"name": "a", "creationTimestamp": "2027-01-15T20:00:00Z"}}'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("windows.yaml", "\ufeff---\r\n" + NODE.replace("\n", "\r\n") + "---\r\n"),
        ("typed-list.json", f'\ufeff{{"apiVersion": "v1", "kind": "NodeList", "items": [{ITEM}]}}'),
    ],
)
def test_files_as_users_save_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    (tmp_path / "clean.yaml").write_text(NODE)
    assert read_manifests(tmp_path / name) == read_manifests(tmp_path / "clean.yaml")


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "holds no"), (b"a: [1\nb: 2", "line 2"), (b"apiVersion: v1", "no kind"), (NODE.encode("utf-16"), "UTF-8")],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, message):
    (tmp_path / "bad.yaml").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.yaml: .*{message}"):
        read_manifests(tmp_path / "bad.yaml")
