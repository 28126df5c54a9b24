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
    for subject, rates in explained.items():
        excess = rates.plus(latest[subject].rates, -1) if subject in checkpoints else rates
        if any(missed := Amounts(*(max(each, 0) for each in excess))):
            yield RateChange(checkpoints.get(subject, since), *subject, missed)
        if any(vanished := excess.plus(missed, -1)):
            yield RateChange(now, *subject, vanished)
