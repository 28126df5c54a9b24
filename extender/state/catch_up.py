"""What has changed since usage was last stored, going by the pods and bookings that still exist."""

from collections.abc import Iterable, Iterator, Mapping

from extender.model.usage import NOTHING, Amounts, DailyTotal, RateChange, Subject

LONGEST_LAG = 120
"""Seconds by which the writer's view of the pods may have been behind. Its health check fails after that."""


def catch_up(
    latest: Mapping[Subject, DailyTotal], history: Iterable[RateChange], since: int, now: int
) -> Iterator[RateChange]:
    """`history` starts from nothing. The part of a stored rate that it does not explain has vanished, and ends now.

    What had no rate when it was stored is counted from `since` at the earliest.
    """
    checkpoints = {subject: total.until for subject, total in latest.items() if any(total.rates) or total.until > since}
    explained = dict.fromkeys(checkpoints, NOTHING)
    for change in history:
        if change.at > checkpoints.get(change.subject, since):
            yield change
        else:
            explained[change.subject] = explained.get(change.subject, NOTHING).plus(change.by)
    excesses = {
        subject: rates.plus(latest[subject].rates, -1) if subject in checkpoints else rates
        for subject, rates in explained.items()
    }
    yield from _hand_back_to_guests(excesses, max(checkpoints.values(), default=since))
    for subject, excess in excesses.items():
        if any(missed := Amounts(*(max(each, 0) for each in excess))):
            yield RateChange(checkpoints.get(subject, since), *subject, missed)
        if any(vanished := excess.plus(missed, -1)):
            yield RateChange(now, *subject, vanished)


def _hand_back_to_guests(excesses: dict[Subject, Amounts], at: int) -> Iterator[RateChange]:
    """A booking's namespace pays for its guests. If the booking has vanished, they must not be counted in both."""
    for host in [subject for subject, excess in excesses.items() if excess.booked < 0]:
        for guest in [subject for subject in excesses if subject[1] == host[1]]:
            if (amount := min(-excesses[host].booked, -excesses[host].used, excesses[guest].used)) > 0:
                for subject, by in ((host, Amounts(used=-amount)), (guest, Amounts(used=amount))):
                    excesses[subject] = excesses[subject].plus(by, -1)
                    yield RateChange(at, *subject, by)
