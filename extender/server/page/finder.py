"""When so many GPUs are free for so long: the page's form of `berth free`."""

from collections.abc import Mapping
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from extender.kube.manifests.selectors import parse_selector
from extender.kube.wire import Manifest
from extender.model.errors import InputError
from extender.model.reservation import Reservation
from extender.model.resources import GPU
from extender.model.times import format_duration, format_time
from extender.questions.bookings import read_booking
from extender.questions.request import BookingRequest
from extender.questions.sizing import Sizing
from extender.report.availability import availability
from extender.state.cluster import State

_Name = Annotated[str, Meta(pattern=r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?\Z")]
_ADVICE = {
    "gpus": "Give a whole number of GPUs, from 1 up.",
    "hours": "Give a number of hours, from 0.1 to 87,600.",
    "namespace": "A namespace has up to 63 lower-case letters, digits and '-'.",
    "name": "A name has up to 63 lower-case letters, digits and '-'.",
}
_NOBODYS = "berth-unnamed"
"""Stands for a namespace that is not given, so that the limits of the team in `default` are not counted."""


class Option(Struct):
    start: str
    end: str
    command: str


class Offers(Struct, rename="camel"):
    options: list[Option]
    good_until: str
    reason: str
    """Why there is no option."""


class Search(Struct, kw_only=True):
    """The fields of the form."""

    gpus: Annotated[int, Meta(ge=1)]
    hours: Annotated[float, Meta(ge=0.1, le=87600)]
    namespace: _Name | None = None
    name: _Name = "my-booking"
    nodes: str | None = None
    tolerate: str = ""
    resource: str = GPU

    def offers(self, state: State, now: int) -> Offers:
        request = BookingRequest(
            name=self.name,
            owners=f"run={self.name}",
            gpus=self.gpus,
            gpu_resource=self.resource,
            selector=self.nodes,
            tolerate=self.tolerate.replace(",", " ").split(),
            namespace=self.namespace,
        )
        terms = {"owners": parse_selector(f"run={self.name}"), "duration": format_duration(round(self.hours * 3600))}
        nodes = filter(None, map(state.nodes.get, state.nodes.rows))
        sizing = Sizing(self.resource, request.reach(), nodes, state.pods.values())
        specs = [{"slots": slots, **terms} for slots in sizing.choices(self.gpus)]
        verdict, starts, good_until = availability(state, [self._booking(spec) for spec in specs], now)
        options = []
        for choice, status in starts:
            start = format_time(status.starts_at)
            options.append(Option(start, format_time(status.end), request.command_for(specs[choice], "--start", start)))
        reason = verdict.status.message or "It fits only if it starts at once, as berth reserve does without --start."
        return Offers(options, format_time(good_until), "" if options else reason)

    def _booking(self, spec: Manifest) -> Reservation:
        metadata = {"name": self.name, "namespace": self.namespace or _NOBODYS}
        return read_booking({"metadata": metadata, "spec": spec})


def read_search(query: Mapping[str, str]) -> Search:
    """An empty field counts as left out."""
    fields = {name: value.strip() for name, value in query.items() if value.strip()}
    try:
        return msgspec.convert(fields, Search, strict=False)
    except msgspec.ValidationError as error:
        advice = (text for name, text in _ADVICE.items() if str(error).endswith((f"`$.{name}`", f"`{name}`")))
        raise InputError(next(advice, str(error))) from None
