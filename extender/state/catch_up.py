"""What has changed since usage was last stored, going by the pods and bookings that still exist."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from operator import attrgetter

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
    earlier: dict[Subject, list[RateChange]] = {subject: [] for subject in checkpoints}
    for change in history:
        if change.at > checkpoints.get(change.subject, since):
            yield change
        else:
            earlier.setdefault(change.subject, []).append(change)
    for subject, changes in earlier.items():
        excess = Amounts(*map(sum, zip(NOTHING, *(change.by for change in changes), strict=True)))
        if subject in checkpoints:
            excess = excess.plus(latest[subject].rates, -1)
            for change in _unseen(changes, excess.used, checkpoints[subject]):
                excess = excess.plus(change.by, -1)
                yield change
        if any(missed := Amounts(*(max(each, 0) for each in excess))):
            yield RateChange(checkpoints.get(subject, since), *subject, missed)
        if any(vanished := excess.plus(missed, -1)):
            yield RateChange(now, *subject, vanished)


def _unseen(changes: list[RateChange], excess: float, checkpoint: int) -> list[RateChange]:
    """The last starts and ends before a checkpoint, if the stored rate is just what it would be without them.

    Only a booking moves a checkpoint while the watch of pods is stalled. Had a pod moved it, none is unseen.
    """
    if not any(change.by.booked and change.at == checkpoint for change in changes):
        return []
    recent = (change for change in changes if change.by.used and change.at > checkpoint - LONGEST_LAG)
    backwards = sorted(recent, key=attrgetter("at"), reverse=True)
    sums = list(accumulate((change.by.used for change in backwards), initial=0))
    count = sums.index(excess) if excess in sums else 0
    return [RateChange(change.at, *change.subject, Amounts(used=change.by.used)) for change in backwards[:count]]
