"""docs/reference.md, from the commands and the CRDs themselves."""

import typer
import yaml

from e2e.harness import ROOT
from extender.cli.main import app

_INTRODUCTION = """# Reference

`make manifests` writes this page from `--help` and the CRDs. Annotations are in [Placement](placement.md), metrics in
the [Runbook](runbook.md#metrics) and chart values in [`values.yaml`](../charts/berth/values.yaml).
"""


def reference():
    lines = [_INTRODUCTION]
    for name, command in typer.main.get_group(app).commands.items():
        lines += [f"## berth {name}\n", command.help.partition("\n")[0] + "\n"]
        rows = [
            (f"`{', '.join(each.opts + each.secondary_opts)}`", _default(each.default), each.help or "")
            for each in command.params
        ]
        lines += _table("Argument", rows)
    for path in sorted((ROOT / "manifests" / "crds").glob("*.yaml")):
        spec = yaml.safe_load(path.read_text())["spec"]
        schema = spec["versions"][0]["schema"]["openAPIV3Schema"]
        lines += [
            f"## {spec['names']['kind']}\n",
            schema["description"] + "\n",
            *_table("Field", list(_fields(schema, ""))),
        ]
    return "\n".join(lines)


def _fields(schema, prefix):
    for name, field in schema.get("items", schema).get("properties", {}).items():
        yield f"`{prefix}{name}`", _default(field.get("default")), field["description"]
        if name not in ("conditions", "nodeSelector", "owners", "template", "tolerations"):
            yield from _fields(field, f"{prefix}{name}{'[]' if 'items' in field else ''}.")


def _default(value):
    return f"`{yaml.safe_dump([value], default_flow_style=True).strip()[1:-1]}`" if value else ""


def _table(heading, rows):
    cells = [f"| {' | '.join(cell.replace('|', ' or ') for cell in row)} |" for row in rows]
    return [f"| {heading} | Default | Meaning |", "|---|---|---|", *cells, ""] if rows else []
