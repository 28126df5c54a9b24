"""All that `berth timeline` tells: the calendar, the windows and the waiting pods."""

from msgspec import Struct
from msgspec.structs import asdict

from extender.model.selectors import Selector
from extender.placement.queries.order import pod_order
from extender.report.calendar import Calendar, draw_calendar
from extender.report.sight import Visible, may_see
from extender.report.standing import with_limit_holds
from extender.report.waits import IN_GENERAL, Judge
from extender.report.windows import WindowReport, list_windows
from extender.simulate.forecast import Forecast, forecast
from extender.state.cluster import State

_LONGEST_QUEUE = 500


class Waiter(Struct, rename="camel"):
    pod: str
    since: int
    reasons: list[str]
    expected_start: int | None = None
    starts_after: int | None = None
    """Instead of that, if the forecast looked only this far ahead."""


class Chart(Calendar):
    windows: list[WindowReport]
    waiting: list[Waiter]
    unlisted: int
    """Waiting pods beyond those in `waiting`."""


def draw_up(
    state: State,
    selector: Selector,
    resource: str | None,
    group_by: str,
    now: int,
    namespace: str | None = None,
    visible: Visible = None,
) -> Chart:
    calendar = draw_calendar(state, selector, resource, group_by, now)
    waiting, unlisted = _waiting(with_limit_holds(state, now), namespace, visible, now)
    windows = list_windows(state, selector, now).windows
    return Chart(**asdict(calendar), windows=windows, waiting=waiting, unlisted=unlisted)


def _waiting(state: State, namespace: str | None, visible: Visible, now: int) -> tuple[list[Waiter], int]:
    """Each gets the reason and the start that `berth queue` would give it."""
    queue = [
        pod
        for pod in state.pods.values()
        if not pod.node and pod.scheduler in state.schedulers and namespace in (None, pod.namespace)
    ]
    listed, judge = sorted(queue, key=pod_order)[:_LONGEST_QUEUE], Judge(state, now, visible)
    waits = {pod.uid: judge.wait_of(pod) for pod in listed}
    hopeful = {uid for uid, wait in waits.items() if not wait.is_blocked}
    starts, later = forecast(state, hopeful, now) if hopeful else Forecast({}, None)
    waiters = []
    for pod in listed:
        start = starts[pod.uid].started if pod.uid in starts else None
        wait = waits[pod.uid].given(start, now)
        reason = wait.text if may_see(visible, pod.namespace) else IN_GENERAL[wait.why]
        is_open = start is None and not wait.is_blocked
        waiters.append(Waiter(pod.path, pod.created, [reason], start, later if is_open else None))
    return waiters, len(queue) - len(listed)
