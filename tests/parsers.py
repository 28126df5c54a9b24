"""Every parser that we wrote, as a function of text. Each must return, or raise InputError."""

from contextlib import suppress
from datetime import datetime
from itertools import islice

from extender.cli.reserve.recurrence import cron_line
from extender.cli.spoken import parse_length
from extender.cli.typed import parse_moment, parse_start
from extender.kube.decode.crons import read_cron_spec
from extender.kube.decode.teams import read_team_spec
from extender.kube.manifests.selectors import parse_selector
from extender.model.balance import parse_balance
from extender.model.constraints import parse_constraints
from extender.model.errors import InputError
from extender.model.gang import parse_stated_size, parse_topology
from extender.model.resources import thousandths
from extender.model.times import format_time, parse_duration, parse_time
from extender.simulate.openb import read_openb
from extender.simulate.sacct.jobs import Export, read_sacct
from extender.simulate.sacct.values import read_gres, read_length, read_time, read_tres
from extender.simulate.swf import read_swf
from extender.simulate.trace import Trace


def read_as_team(text):
    """The text as each field of a Team in turn. The first refusal would hide the others."""
    requirement = {"key": "k", "operator": "In", "values": ["v"]}
    specs = [
        {text: 1},
        {"weight": text},
        {"namespaces": [text]},
        {"namespaceSelector": {"matchLabels": {text: "v"}}},
        *({"namespaceSelector": {"matchExpressions": [requirement | {key: text}]}} for key in requirement),
        {"limits": [{text: 1}]},
        {"limits": [{"resources": {text: "500m"}}]},
        {"limits": [{"resources": {"a/b": text}}]},
        {"limits": [{"resources": {"cpu": 1}, "nodeSelector": {"matchLabels": {"k": text}}}]},
        {"duration": {"default": text, "max": "1h"}},
        {"bookings": {"maxAhead": text}},
        {"bookings": {"maxHours": {"cpu": text}}},
    ]
    errors = []
    for spec in specs:
        try:
            read_team_spec(spec)
        except InputError as error:
            errors.append(error)
    raise max(errors, key=lambda error: (not str(error).isprintable(), len(str(error))))


def read_as_cron(text):
    """The text as the schedule, as each of its fields, and as each other field of a CronReservation."""
    template = {"slots": [{"wholeNode": True}], "owners": {"matchLabels": {"k": "v"}}, "duration": "1m"}
    fields = ["0", "2", "*", "*", "*"]
    edits = [
        {text: 1},
        *({key: text} for key in ("schedule", "timeZone", "until", "ahead", "template")),
        *({"schedule": " ".join([*fields[:i], text, *fields[i + 1 :]])} for i in range(5)),
        *({"template": template | {key: text}} for key in ("duration", "releaseAfter", "start")),
    ]
    errors = []
    for edit in edits:
        try:
            spec = read_cron_spec({"schedule": "@daily", "timeZone": "Europe/Berlin", "template": template} | edit)
        except InputError as error:
            errors.append(error)
        else:
            assert all(map(spec.schedule.has, islice(spec.schedule.runs_after(1_806_000_000), 6)))
    raise max(errors, key=lambda error: (not str(error).isprintable(), len(str(error))))


PARSERS = {
    "quantity": thousandths,
    "duration": parse_duration,
    "time": lambda text: format_time(parse_time(text)),
    "moment": lambda text: format_time(parse_moment(text, now=0)),
    "start": lambda text: format_time(parse_start(text, now=1_800_000_000)),
    "length": parse_length,
    "repeat": lambda text: cron_line(text, datetime(2027, 1, 31, 14)),
    "selector": parse_selector,
    "constraints": lambda text: [
        each.accepts(value) for each in parse_constraints(text.splitlines()) for value in ("1.2", text[:63])
    ],
    "balance": parse_balance,
    "gang size": parse_stated_size,
    "gang topology": parse_topology,
    "team": read_as_team,
    "cron": read_as_cron,
    "swf": lambda text: read_swf(text, Trace()),
    "sacct": lambda text: read_sacct(text, Export()),
    "sacct row": lambda text: read_sacct(f"JobID,Submit,Start,Elapsed,Timelimit,AllocTRES,ReqMem\n1,{text}", Export()),
    "sacct time": read_time,
    "sacct length": read_length,
    "sacct resources": lambda text: (read_gres(text), read_tres(f"mem={text}")),
    "openb": lambda text: read_openb(text, Trace()),
}
WORDS = [
    *[
        "0",
        "1",
        "-1",
        "1.5",
        "9999999999999",
        "e",
        "E3",
        "Gi",
        "m",
        "h",
        "d",
        "s",
        ".",
        ",",
        ";",
        "(",
        ")",
        "=",
        "!=",
        "<",
        ">=",
        "~>",
        "!",
        '"',
        "'",
        "all",
        "v1.30",
        "²",
        "٣",
        "\x00",
    ],
    *[
        "k ",
        " regexp ",
        " version ",
        " distinct_property ",
        " mode=",
        "expected=",
        "soft",
        "annotation:",
        "nodeInfo.",
        " in ",
    ],
    *[
        " ",
        "\n",
        "\r",
        "2027-01-15",
        "0001-01-01",
        "9999-12-31",
        "T23:59",
        "+14:00",
        "-14:00",
        "Z",
        " Europe/Berlin",
        " a/../b",
    ],
    *["*", "*/", "/", "-", "#", "L", "W", "?", "TUE", "FEB", "30", "@weekly", "TZ=", "0 0 ", "* * *"],
    *[":", "-", "4:00", "14:00:60", "tomorrow ", "noon", "midnight", "fri", "pm", "now", "+", "hours", "weekly", " *"],
    *["name,cpu_milli,memory_mib,num_gpu\n", "sn,cpu_milli,memory_mib,gpu\n", "a,1,1,1\n", "1 " * 9, "; MaxProcs: "],
    *["JobID|Submit|Start", "|", "1800000000,", "cpu=", "gres/gpu:", "gpu:", "K", "None"],
]


def try_all(text):
    for parse in PARSERS.values():
        with suppress(InputError):
            parse(text)
