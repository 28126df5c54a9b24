"""Choosing a context from kubeconfig files as kubectl does. The client library lets the last file win."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml
from msgspec import Struct, field

from extender.model.errors import InputError, quoted, suggestion, within

Fields = dict[str, Any]

_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


class _Context(Struct):
    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(Struct):
    name: str
    cluster: Fields | None = None
    user: Fields | None = None
    context: _Context | None = None


class _File(Struct):
    current_context: str | None = field(name="current-context", default=None)
    clusters: list[_Entry] | None = None
    users: list[_Entry] | None = None
    contexts: list[_Entry] | None = None


class ChosenContext(NamedTuple):
    """A context, with the fields of its cluster and its user. The paths in those are absolute."""

    name: str
    namespace: str
    cluster: Fields
    user: Fields


def choose_context(paths: Iterable[Path], name: str | None) -> ChosenContext:
    """The first file to define a name wins, and so does the first `current-context`."""
    contexts: dict[str, _Context] = {}
    clusters: dict[str, Fields] = {}
    users: dict[str, Fields] = {}
    for path in paths:
        with within(path.name):
            file = _read(path)
        name = name or file.current_context
        for entry in file.contexts or ():
            contexts.setdefault(entry.name, entry.context or _Context())
        for entry in file.clusters or ():
            clusters.setdefault(entry.name, _anchored(entry.cluster or {}, path.absolute().parent))
        for entry in file.users or ():
            users.setdefault(entry.name, _anchored(entry.user or {}, path.absolute().parent))
    if not name:
        raise InputError("it has no current-context; run `kubectl config use-context`")
    if name not in contexts:
        raise InputError(f"it has no context {quoted(name)}{suggestion(name, contexts)}")
    context = contexts[name]
    if context.cluster not in clusters:
        raise InputError(f"it has no cluster {quoted(context.cluster)}, which the context {quoted(name)} names")
    return ChosenContext(name, context.namespace or "default", clusters[context.cluster], users.get(context.user, {}))


def _read(path: Path) -> _File:
    try:
        return msgspec.convert(yaml.safe_load(path.read_bytes()) or {}, _File)
    except yaml.MarkedYAMLError as error:  # its own text quotes the line, which may hold a token
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"it is not YAML{line}: {error.problem}") from None
    except (OSError, yaml.YAMLError, msgspec.ValidationError) as error:
        raise InputError(str(error)) from None


def _anchored(fields: Fields, folder: Path) -> Fields:
    """The fields that are set, with each path taken from the folder of the file that holds it."""
    anchored = {key: value for key, value in fields.items() if value}
    for key in anchored.keys() & _FILE_FIELDS:
        anchored[key] = str(folder / str(anchored[key]))
    plugin = anchored.get("exec")
    if isinstance(plugin, dict) and os.sep in str(plugin.get("command")):  # a bare name is looked up in PATH
        anchored["exec"] = plugin | {"command": str(folder / plugin["command"])}
    return anchored
