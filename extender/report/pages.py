"""Self-contained HTML pages."""

from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2
import msgspec

from extender.model.errors import InputError
from extender.model.selectors import ZONE, Selector, format_selector
from extender.report.sight import Visible

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("extender.report"), autoescape=True)
_SCRIPTS = (
    "dom.js",
    "address.js",
    "times.js",
    "words.js",
    "feed.js",
    "axis.js",
    "lane.js",
    "summary.js",
    "keys.js",
    "details.js",
    "finder.js",
    "bookings.js",
    "queue.js",
    "calendar.js",
    "teams.js",
    "windows.js",
    "main.js",
)
"""They are joined into one module, in this order."""


class Defaults(NamedTuple):
    """What the page shows until its address says otherwise."""

    selector: Selector = ()
    resource: str | None = None
    group_by: str = ZONE
    namespace: str | None = None
    span: int = 86400
    visible: Visible = frozenset()
    """The namespaces whose reasons may quote their pods' specs. No address changes it."""


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def save(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def page(defaults: Defaults, reports: dict[str, object] | None = None) -> str:
    """With `reports` it is a snapshot. Without, it asks its server for them."""
    folder = files("extender.report") / "front"
    settings = {"span": defaults.span, "namespace": defaults.namespace, "selector": format_selector(defaults.selector)}
    return render(
        "front.html",
        given=settings | {"reports": msgspec.to_builtins(reports)},
        style=(folder / "style.css").read_text("utf-8"),
        script="\n".join((folder / name).read_text("utf-8") for name in _SCRIPTS),
    )
