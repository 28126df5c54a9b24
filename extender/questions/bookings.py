"""What `berth free` and `berth reserve` ask. Bookings travel as manifests."""

from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from extender.kube.decode.crons import read_cron_spec
from extender.kube.kinds import RESERVATIONS
from extender.kube.wire import Manifest
from extender.model.cron import MAX_AHEAD
from extender.model.reservation import Reservation, ReservationStatus
from extender.model.times import YEAR_9000
from extender.questions.question import Question
from extender.questions.sizing import Sizing
from extender.report.availability import Availability, availability, verdict_on_edit, verdicts_in_turn
from extender.state.cluster import State


class SlotChoices(Question[list[list[Manifest]]]):
    """The ways to cut so many GPUs into slots, the best first."""

    resource: str
    reach: Manifest
    gpus: Annotated[int, Meta(ge=1)]
    size: Annotated[int, Meta(ge=0)]

    def answer(self, state: State, now: int) -> list[list[Manifest]]:
        nodes = filter(None, map(state.nodes.get, state.nodes.rows))
        return Sizing(self.resource, self.reach, nodes, state.pods.values()).choices(self.gpus, self.size)


class Starts(Question[Availability]):
    """The verdict on a new booking, and its earliest starts."""

    choices: Annotated[list[Manifest], Meta(min_length=1, max_length=64)]
    most: Annotated[int, Meta(ge=0, le=20)]

    def answer(self, state: State, now: int) -> Availability:
        return availability(state, [read_booking(each) for each in self.choices], now, self.most)


class RunVerdicts(Question[list[ReservationStatus]]):
    """The verdict on each run of a new series."""

    namespace: str
    name: str
    spec: Manifest
    starts: Annotated[list[Annotated[int, Meta(ge=0, lt=YEAR_9000)]], Meta(max_length=MAX_AHEAD)]

    def answer(self, state: State, now: int) -> list[ReservationStatus]:
        run = replace(read_cron_spec(self.spec).template, namespace=self.namespace)
        runs = [replace(run, name=f"{self.name} {start}", start=start) for start in self.starts]
        return verdicts_in_turn(state, runs, now)


class EditVerdict(Question[ReservationStatus]):
    changed: Manifest

    def answer(self, state: State, now: int) -> ReservationStatus:
        return verdict_on_edit(state, read_booking(self.changed), now)


def read_booking(manifest: Manifest) -> Reservation:
    return RESERVATIONS.decode(msgspec.json.encode(manifest))
