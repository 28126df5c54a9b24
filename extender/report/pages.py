"""Self-contained HTML pages."""

from pathlib import Path

import jinja2
import msgspec

from extender.model.errors import InputError
from extender.report.chart import Chart

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("extender.report"), autoescape=True)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def save(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def page(chart: Chart, span: int, *, live: bool) -> str:
    return render("timeline.html", data={"chart": msgspec.to_builtins(chart), "span": span, "live": live})
