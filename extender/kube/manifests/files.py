"""Kubernetes objects from files: manifests, and what `kubectl get -o yaml|json` or the API prints."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec
import yaml

from extender.kube.wire import Manifest
from extender.model.errors import InputError, quoted, within

MAX_FILE_BYTES = 2 << 30
_SPELLINGS = {"apiVersion": (r"([-.a-z0-9]+/)?[a-z0-9]+", "apps/v1"), "kind": (r"[A-Z][A-Za-z0-9]*", "Pod")}
_MAX_DEPTH = 100
_MAX_ALIASED = 1_000_000


class _Loader(yaml.CSafeLoader):
    """Leaves times as text, as Kubernetes does."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_text(path: Path) -> str:
    with within(str(path)):
        try:
            _check_size(path.stat().st_size)
            with path.open("rb") as file:
                return read_stream(file)
        except OSError as error:
            raise InputError(str(error.strerror)) from None


def read_stream(stream: BinaryIO) -> str:
    """Piece by piece, since a pipe does not tell its size."""
    text, pieces, size = io.TextIOWrapper(stream, encoding="utf-8-sig"), [], 0
    try:
        while piece := text.read(1 << 20):
            _check_size(size := size + len(piece))
            pieces.append(piece)
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8 text; save it as UTF-8") from None
    finally:
        text.detach()
    return "".join(pieces)


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")


def read_manifests(path: Path) -> list[Manifest]:
    return manifests_in(read_text(path), path)


def manifests_in(text: str, path: Path) -> list[Manifest]:
    with within(str(path)):
        return parse_manifests(text, is_json=path.suffix == ".json")


def parse_manifests(text: str, *, is_json: bool = False) -> list[Manifest]:
    try:
        documents = [msgspec.json.decode(text)] if is_json and text.strip() else _load_yaml(text)
    except (yaml.YAMLError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(" ".join(str(error).replace('in "<unicode string>", ', "at ").split())) from None
    manifests = [found for document in documents if document is not None for found in _flatten(document, {})]
    if not manifests and not any(documents):
        raise InputError("the file holds no Kubernetes object")
    return manifests


def _load_yaml(text: str) -> list[object]:
    """Parsed once beforehand, since deep nesting would overflow the loader's stack and aliases can multiply."""
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    aliased = 0
    for values, event in enumerate(yaml.parse(text, _Loader)):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values + aliased))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values + aliased - before
        elif isinstance(event, yaml.AliasEvent):
            aliased += sizes.get(event.anchor, 1)
        if len(opened) > _MAX_DEPTH or aliased > _MAX_ALIASED:
            raise InputError(
                f"it is nested more than {_MAX_DEPTH} deep, or its aliases stand for over {_MAX_ALIASED} values"
            )
    return list(yaml.load_all(text, _Loader))


def _flatten(document: object, implied: Manifest) -> Iterator[Manifest]:
    if not isinstance(document, dict):
        raise InputError("expected a Kubernetes object, with apiVersion, kind and metadata")
    manifest = implied | document
    for field, (spelling, example) in _SPELLINGS.items():
        if not isinstance(manifest.get(field), str) or not manifest[field]:
            raise InputError(f"an object has no {field}")
        if not re.fullmatch(spelling, manifest[field]):
            raise InputError(f"{quoted(manifest[field])} is not a valid {field}; write it like {example}")
    if manifest["kind"].endswith("List") and "items" in manifest:
        # The items of a typed list, as the API returns it, carry no kind of their own.
        implied = {"apiVersion": manifest["apiVersion"], "kind": manifest["kind"].removesuffix("List")}
        if not isinstance(manifest["items"], list | None):
            raise InputError(f"the items of a {manifest['kind']} must be a list")
        for item in manifest["items"] or ():
            yield from _flatten(item, implied)
    elif not isinstance(manifest.get("metadata"), dict):
        raise InputError(f"a {manifest['kind']} has no metadata")
    elif not (manifest["metadata"].get("name") or manifest["metadata"].get("generateName")):
        raise InputError(f"a {manifest['kind']} has no metadata.name")
    else:
        yield manifest
