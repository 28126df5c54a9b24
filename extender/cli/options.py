"""The options that commands share with kubectl."""

import asyncio
from collections.abc import Awaitable, Callable
from enum import StrEnum
from typing import Annotated, TypeVar

import msgspec
import typer
import yaml

from extender.cli.terminal import err, out, printable
from extender.kube.api.access import Access
from extender.kube.api.client import Client, connect
from extender.kube.feed import Feed
from extender.state.cluster import State

T = TypeVar("T")


class Format(StrEnum):
    JSON = "json"
    YAML = "yaml"


Kubeconfig = Annotated[str | None, typer.Option("--kubeconfig", help="The kubeconfig file, as for kubectl.")]
KubeContext = Annotated[str | None, typer.Option("--context", help="The kubeconfig's context to use.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="Defaults to the context's namespace.")]
Output = Annotated[Format | None, typer.Option("--output", "-o", case_sensitive=False, help="Print data, not text.")]


def print_data(data: object, output: Format) -> None:
    if output is Format.JSON:
        print(msgspec.json.format(msgspec.json.encode(data)).decode())
    else:
        print(yaml.safe_dump(msgspec.json.decode(msgspec.json.encode(data)), sort_keys=False), end="")


def remark(text: str, output: Format | None) -> None:
    """Print text where it cannot mix with data."""
    (err if output else out).print(printable(text), soft_wrap=True)


def name_cluster(client: Client) -> None:
    """Say where a command is about to write."""
    err.print(printable(f"Cluster: {client.login}"), soft_wrap=True)


def with_client(kubeconfig: str | None, context: str | None, work: Callable[[Client], Awaitable[T]]) -> T:
    async def run() -> T:
        async with connect(Access(kubeconfig, context)) as client:
            return await work(client)

    return asyncio.run(run())


async def snapshot(client: Client) -> State:
    state = State()
    await Feed(client, state.apply).snapshot()
    return state
