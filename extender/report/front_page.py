"""The reports that the page shows. Of a pod that is not `visible` they tell only the name, the size and the times."""

from extender.model.errors import InputError, quoted, suggestion
from extender.report.calendar import Calendar, draw_calendar
from extender.report.chart import Chart, draw_up
from extender.report.pages import Defaults
from extender.report.queue import Queue, QueueRequest, list_queue
from extender.report.windows import Windows, list_windows
from extender.state.cluster import State


def check_resource(state: State, resource: str | None) -> None:
    if resource and resource not in state.nodes.resources:
        raise InputError(f"no node has {quoted(resource)}{suggestion(resource, state.nodes.resources)}")


def calendar(shown: Defaults, state: State, now: int) -> Calendar:
    check_resource(state, shown.resource)
    return draw_calendar(state, shown.selector, shown.resource, shown.group_by, now)


def queue(shown: Defaults, state: State, now: int) -> Queue:
    return list_queue(state, QueueRequest(namespace=shown.namespace, visible=shown.visible), now)


def windows(shown: Defaults, state: State, now: int) -> Windows:
    return list_windows(state, shown.selector, now)


def chart(shown: Defaults, state: State, now: int) -> Chart:
    return draw_up(state, shown.selector, shown.resource, shown.group_by, now, shown.namespace, shown.visible)
