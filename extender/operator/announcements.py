"""kopf's handler for objects whose status the planner writes: it posts an Event for each change."""

from typing import NamedTuple

import kopf


class News(NamedTuple):
    warning: bool
    reason: str
    message: str


def announce(event: kopf.RawEvent, body: kopf.Body, memo: kopf.Memo, news: set[News]) -> None:
    """What is found at start-up has been announced before."""
    if event["type"] in ("ADDED", "MODIFIED"):
        for each in sorted(news - memo.get("announced", set())):
            kopf.event(body, type="Warning" if each.warning else "Normal", reason=each.reason, message=each.message)
    memo["announced"] = news


def reservation_news(body: kopf.Body) -> set[News]:
    status, news = body.status, set()
    for condition in status.get("conditions", ()):
        if condition["type"] == "AtRisk" and condition["status"] == "True":
            news.add(News(True, "AtRisk", condition["message"]))
        elif condition["type"] == "Booked" and condition["reason"] not in ("Booked", "Held", "Planned"):
            news.add(News(True, condition["reason"], condition["message"]))
    if placements := status.get("placements"):
        nodes = sorted({placement["node"] for placement in placements})
        listed = ", ".join(nodes[:10]) + (f" and {len(nodes) - 10} more" if len(nodes) > 10 else "")
        span = f"from {status.get('start', 'an unknown time')} until {status.get('end', 'it is deleted')}"
        news.add(News(False, status["phase"], f"On {listed}, {span}."))
    return news


def window_news(body: kopf.Body) -> set[News]:
    status, news = body.status, set()
    if message := status.get("message", ""):
        is_fault = message.startswith("spec.")
        news.add(
            News(True, "Invalid", message) if is_fault else News(False, status["phase"], f"It is {status['phase']}.")
        )
    for node in status.get("nodes", ()) if "drain" in body.spec else ():
        if node["state"] != "Waiting":
            news.add(News(False, node["state"], f"Node {node['name']} is {node['state']}."))
        if node.get("blockedBy"):
            news.add(News(True, "Blocked", f"Node {node['name']} waits: {node['message']}."))
    return news
