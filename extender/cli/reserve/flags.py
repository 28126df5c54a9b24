"""What was typed, and the fields of a spec that it stands for."""

from dataclasses import dataclass
from datetime import tzinfo

from extender.cli.options import Format
from extender.cli.output import remark
from extender.cli.spoken import parse_zone
from extender.cli.typed import describe_moment, parse_start, read_length
from extender.kube.manifests.selectors import parse_selector
from extender.kube.wire import Manifest
from extender.model.errors import InputError, quoted, within
from extender.model.times import FOREVER, format_duration, format_time
from extender.questions.request import BookingRequest

_NAMESPACE_NAME = "kubernetes.io/metadata.name"


@dataclass(frozen=True, kw_only=True)
class Flags(BookingRequest):
    slot_size: int
    start: str | None
    duration: str | None
    until: str | None
    time_zone: str | None
    release_after: str | None
    repeat: str | None
    ahead: int
    output: Format | None
    dry_run: bool = False

    @property
    def zone(self) -> tzinfo | None:
        with within("--time-zone"):
            return parse_zone(self.time_zone) if self.time_zone else None

    def tell(self, text: str) -> None:
        remark(text, self.output)

    def moment(self, flag: str, text: str, now: int) -> int:
        zone = self.zone
        with within(flag):
            return parse_start(text, now, zone)

    def check_new(self) -> None:
        if bool(self.gpus) == bool(self.nodes):
            raise InputError("give either --gpus or --nodes")
        if self.slot_size and self.nodes:
            raise InputError("--slot-size goes with --gpus; with --nodes, each slot is a whole node")
        if self.ahead and not self.repeat:
            raise InputError("--ahead goes with --repeat")

    def timing(self, now: int) -> Manifest:
        """Of one new booking."""
        start = self.moment("--start", self.start, now) if self.start else now if self.until else None
        length = self.length(start or now, now) or FOREVER
        if start is not None and start + length <= now:
            raise InputError(f"--start and --for: the end, {describe_moment(start + length)}, is in the past")
        self.tell(f"Start: {'as soon as possible' if start is None else describe_moment(start)}")
        self.tell(f"For:   {describe_length(length)}")
        return without_nulls({"start": None if start is None else format_time(start), "duration": stated(length)})

    def length(self, start: int, now: int) -> int | None:
        """By `--for` or `--until`, of a booking with this start."""
        if self.until and self.duration:
            raise InputError("give either --for or --until")
        if not self.until:
            return read_length("--for", self.duration, self.output) if self.duration else None
        is_relative = self.until.strip().lower().startswith(("+", "now"))
        end = self.moment("--until", self.until, now if is_relative else max(start, now))
        if end <= max(start, now):
            raise InputError(f"--until: {describe_moment(end)} is {'not after the start' if end > now else 'past'}")
        return end - start

    def terms(self) -> Manifest:
        """Who may use it and how. A null takes a field away."""
        spec: Manifest = {"topology": self.topology} if self.topology else {}
        if self.owners is not None:
            with within("--owners"):
                spec["owners"] = parse_selector(self.owners)
        if self.share is not None:
            with within("--share"):
                spec["sharedWith"] = _namespaces(self.share)
        if self.release_after is not None:
            spec["releaseAfter"] = stated(read_length("--release-after", self.release_after, self.output))
        return spec

    def tell_terms(self, spec: Manifest, namespace: str) -> None:
        if self.owners and not _is_selector(self.owners):
            self.tell(
                f"--owners names a label of pods, not a user. Only pods with the label {quoted(self.owners)}, "
                f"of any value, may use it. The usual form is --owners run={self.name}."
            )
        if spec.get("sharedWith"):
            which = "labelled " if _is_selector(self.share or "") else ""
            path = f"{namespace}/{self.name}"
            self.tell(f"Share: with namespaces {which}{self.share}; their pods need berth.dev/booking: {path}")
        if spec.get("releaseAfter"):
            self.tell(f"Idle:  it is released after {spec['releaseAfter']} without an owner")


def stated(length: int) -> str | None:
    return format_duration(length) if length < FOREVER else None


def describe_length(length: int) -> str:
    return stated(length) or "until it is cancelled"


def without_nulls(fields: Manifest) -> Manifest:
    return {name: value for name, value in fields.items() if value is not None}


def _is_selector(text: str) -> bool:
    return any(sign in text for sign in "=!(/")


def _namespaces(text: str) -> Manifest | None:
    if text.strip() == "none":
        return None
    parse_selector(text)
    return parse_selector(text if _is_selector(text) else f"{_NAMESPACE_NAME} in ({text.strip(', ')})")
