"""Bookings, as users make, repeat, share, edit and delete them."""

from msgspec.structs import replace

from extender.kube.manifests.expand import read_object
from extender.model.cron import CronReservation
from extender.model.selectors import ZONE, selector_of
from extender.model.times import FOREVER
from extender.sandbox import objects
from tests.builders import booking


class Bookings:
    def __init__(self, cluster, dice, name):
        self._cluster, self._store, self._dice, self._name = cluster, cluster.store, dice, name

    def _size(self):
        pick = self._dice.pick
        return pick(
            {"gpus": pick(2, 4, 8)}, {"gpus": pick(2, 4), "cpu": pick(4, 8), "count": pick(1, 2, 3)}, {"whole": True}
        )

    def add(self):
        pick, now = self._dice.pick, self._cluster.now
        new = booking(
            self._name("booking"),
            namespace=pick("red", "blue"),
            owners=pick("big", "small"),
            created=now,
            generation=1,
            start=pick(None, now + 20, now + 100, now + 300),
            duration=pick(60, 200, 400, FOREVER),
            release_after=pick(FOREVER, FOREVER, 60),
            shared_with=pick(None, None, selector_of({"lab": pick("red", "blue")})),
            topology=pick("", "", ZONE),
            **self._size(),
        )
        self._cluster.put(new)

    def repeat(self):
        name, pick = self._name("cron"), self._dice.pick
        new = read_object(objects.cron(name, schedule="*/5 * * * *", duration=pick("1m", "3m"), ahead=2))
        template = replace(
            new.spec.template, asked_slots=booking(**self._size()).slots, owners=selector_of({"run": name})
        )
        identity = {"uid": name, "namespace": pick("red", "blue"), "generation": 1, "created": self._cluster.now}
        self._cluster.put(replace(new, spec=replace(new.spec, template=template), **identity))

    def edit(self):
        pick = self._dice.pick
        for old in self._dice.some(self._store.bookings()):
            changes = {
                "duration": pick(30, 200, 600),
                "start": self._cluster.now + pick(10, 150),
                "asked_slots": booking(**self._size()).slots,
            }
            changes = dict(self._dice.sample(list(changes.items()), pick(1, 1, 2)))
            self._cluster.put(replace(old, generation=old.generation + 1, **changes))

    def delete(self):
        for each in self._dice.some(self._store.bookings()):
            self._cluster.delete(each)

    def delete_all(self):
        for each in (*self._store.objects[CronReservation].values(), *self._store.bookings()):
            self._cluster.delete(each)
