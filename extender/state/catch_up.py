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
    later = []
    for change in history:
        if change.at > checkpoints.get(change.subject, since):
            later.append(change)
        else:
            explained[change.subject] = explained.get(change.subject, NOTHING).plus(change.by)
    excesses = {
        subject: rates.plus(latest[subject].rates, -1) if subject in checkpoints else rates
        for subject, rates in explained.items()
    }
    yield from later
    yield from _hand_over(excesses, later, max(checkpoints.values(), default=since))
    for subject, excess in excesses.items():
        if any(missed := Amounts(*(max(each, 0) for each in excess))):
            yield RateChange(checkpoints.get(subject, since), *subject, missed)
        if any(vanished := excess.plus(missed, -1)):
            yield RateChange(now, *subject, vanished)


def _hand_over(excesses: dict[Subject, Amounts], later: list[RateChange], at: int) -> Iterator[RateChange]:
    """A booking's namespace pays for its guests, who must not be counted in both.

    The history differs from what was stored `at` that time if the booking has vanished, or had yet to count the guest.
    """
    gaps = excesses.copy()
    for change in later:
        if change.at <= at:
            gaps[change.subject] = gaps.get(change.subject, NOTHING).plus(change.by)
    for host, taken in [(subject, gap.booked - gap.idle) for subject, gap in gaps.items() if gap.booked != gap.idle]:
        for guest in [subject for subject in gaps if subject[1] == host[1]]:
            giver, taker = (host, guest) if taken < 0 else (guest, host)
            amount = max(min(abs(taken), -gaps[giver].used, gaps[taker].used), 0)
            for subject, sign in ((giver, -1), (taker, 1)):
                gaps[subject] = gaps[subject].plus(Amounts(used=amount), -sign)
                if (unexplained := min(amount, sign * excesses.get(subject, NOTHING).used)) > 0:
                    excesses[subject] = excesses[subject].plus(Amounts(used=unexplained), -sign)
                    yield RateChange(at, *subject, Amounts(used=sign * unexplained))
