"""The daily totals that may still change."""

from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from extender.model.usage import DAY, NOTHING, Amounts, DailyTotal, RateChange, Subject, days_between, midnight


class _Move(NamedTuple):
    at: int
    namespace: str
    team: str


class Ledger:
    """A total is linear in its rate, so a change that is learnt late is still booked exactly."""

    def __init__(self, stored: Iterable[DailyTotal], since: int) -> None:
        """Nothing is booked before `since`."""
        self._since = since
        self.totals = {total.key: total for total in stored}
        in_order = sorted(self.totals.values(), key=lambda total: (total.day, total.until, any(total.rates)))
        self.latest: dict[Subject, DailyTotal] = {total.subject: total for total in in_order}
        self._teams = {total.namespace: total.team for total in in_order}
        self._next_teams = dict(self._teams)
        """The same, once all that is pending has been added up."""
        self.pending: list[RateChange | _Move] = []

    def assign(self, namespace: str, team: str, at: int) -> None:
        self._teams.setdefault(namespace, team)
        if self._next_teams.setdefault(namespace, team) != team:
            self._next_teams[namespace] = team
            self.pending.append(_Move(at, namespace, team))

    def add_up(self, until: int) -> None:
        """Book what is pending up to then, and give each rate a total on that day."""
        due = sorted((each for each in self.pending if each.at <= until), key=attrgetter("at"))
        self.pending = [each for each in self.pending if each.at > until]
        for each in due:
            if isinstance(each, _Move):
                self._move(each)
            else:
                self._change(each)
        for total in list(self.latest.values()):
            if any(total.rates):
                self._advance(total, midnight(until))

    def close_days(self, before: int) -> None:
        """Forget the days that are stored for good."""
        self._since = max(self._since, before)
        self.totals = {key: total for key, total in self.totals.items() if total.day >= before}
        self.latest = {key: total for key, total in self.latest.items() if total.day >= before or any(total.rates)}

    def _change(self, change: RateChange) -> None:
        at = max(change.at, self._since)
        total, team = self.latest.get(change.subject), self._teams[change.namespace]
        if total is None or (total.team != team and not any(total.rates)):
            total = self._on(at, change.subject, team)
        total = self._advance(total, at)
        self._put(replace(total, rates=total.rates.plus(change.by)))
        self._add(total, change.by, at, total.until)

    def _move(self, move: _Move) -> None:
        self._teams[move.namespace] = move.team
        for total in [each for each in self.latest.values() if each.namespace == move.namespace]:
            last = self._advance(total, move.at) if any(total.rates) else total
            self.totals[last.key] = replace(last, rates=NOTHING)
            del self.latest[last.subject]
            if any(last.rates):
                self._put(replace(self._on(last.until, last.subject, move.team), until=last.until, rates=last.rates))

    def _advance(self, total: DailyTotal, to: int) -> DailyTotal:
        """Each day gets the rates too, so that a restart can go on from whichever was stored last."""
        if not any(total.rates) and to > total.until:
            return replace(self._on(to, total.subject, total.team), until=to)
        while total.until < to:
            end = min(to, total.day + DAY)
            total = self._put(replace(total, seconds=total.seconds.plus(total.rates, end - total.until), until=end))
            if end == total.day + DAY:
                total = self._put(replace(self._on(end, total.subject, total.team), rates=total.rates))
        return total

    def _add(self, like: DailyTotal, rates: Amounts, start: int, end: int) -> None:
        for day, seconds in days_between(start, end):
            total = self._on(day, like.subject, like.team)
            self.totals[total.key] = total = replace(total, seconds=total.seconds.plus(rates, seconds))
            if day == like.day:
                self.latest[total.subject] = total

    def _on(self, time: int, subject: Subject, team: str) -> DailyTotal:
        new = DailyTotal(day=midnight(time), namespace=subject[0], team=team, resource=subject[1], until=time)
        return self.totals.get(new.key, new)

    def _put(self, total: DailyTotal) -> DailyTotal:
        self.totals[total.key] = self.latest[total.subject] = total
        return total
