"""Every parser that we wrote, as a function of text. Each must return, or raise a short, printable InputError."""

from datetime import datetime
from itertools import islice

from extender.cli.reserve.recurrence import cron_line
from extender.cli.spoken import parse_length
from extender.cli.typed import parse_moment, parse_start
from extender.cli.usage.period import parse_period
from extender.kube.decode.crons import read_cron_spec
from extender.kube.decode.teams import read_team_spec
from extender.kube.decode.usage import read_record_name
from extender.kube.integrations.marks import read_index
from extender.kube.integrations.run_time import unread_longest_run
from extender.kube.integrations.topology import read_topology
from extender.kube.manifests.expand import read_object
from extender.kube.manifests.selectors import parse_selector
from extender.model.annotations import parse_annotations
from extender.model.balance import parse_balance
from extender.model.constraints import parse_constraints
from extender.model.errors import InputError
from extender.model.gang import parse_stated_size, parse_topology
from extender.model.resources import thousandths
from extender.model.schedule import parse_run
from extender.model.times import format_time, parse_duration, parse_time
from extender.server.page.finder import read_search
from extender.simulate.openb import read_openb
from extender.simulate.sacct.jobs import Export, read_sacct
from extender.simulate.sacct.nodes import names_type
from extender.simulate.sacct.submissions import submit_jobs
from extender.simulate.sacct.values import read_gres, read_length, read_time, read_tres
from extender.simulate.swf import read_swf
from extender.simulate.trace import Trace
from tests.builders import node
from tests.documents import NOW, STATE, made


def worst_refusal(read, inputs):
    """Of them all, since the first refusal would hide the others."""
    errors = []
    for each in inputs:
        try:
            read(each)
        except InputError as error:
            errors.append(error)
    if errors:
        raise max(errors, key=lambda error: (not str(error).isprintable(), len(str(error))))


def read_as_team(text):
    """The text as each field of a Team in turn."""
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
    worst_refusal(read_team_spec, specs)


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

    def read(edit):
        spec = read_cron_spec({"schedule": "@daily", "timeZone": "Europe/Berlin", "template": template} | edit)
        assert all(map(spec.schedule.has, islice(spec.schedule.runs_after(1_806_000_000), 6)))

    worst_refusal(read, edits)


def read_as_annotation(text):
    def read(name):
        if error := parse_annotations(((f"berth.dev/{name}", text),), ("main",)).error:
            raise InputError(error)

    worst_refusal(read, ["booking", "drivers", "runs-on", "interruptible", "policy", "same-node", text])


def read_as_other_tools_mark(text):
    """What is not honoured is said in a warning, which must be as plain as a refusal."""
    kueue = "kueue.x-k8s.io/podset-"
    read_index({}, {"apps.kubernetes.io/pod-index": text})
    warnings = (
        *read_topology({f"{kueue}slice-required-topology": "rack", f"{kueue}slice-size": text}).unhonoured,
        *read_topology({"kai.scheduler/topology-required-placement": text}).unhonoured,
        *unread_longest_run({"kueue.x-k8s.io/max-exec-time-seconds": text}),
    )
    raise InputError(max(warnings, key=len, default=""))


def read_cel(text):
    selectors = [{"cel": {"expression": text}}]
    return read_object(made("resource.k8s.io/v1", "DeviceClass", "c", {"selectors": selectors}))


def read_as_page_query(text):
    def read(name):
        offers = read_search({"gpus": "1", "hours": "1", name: text}).offers(STATE, NOW)
        assert all(option.command.isprintable() for option in offers.options)

    worst_refusal(read, ["gpus", "hours", "namespace", "name", "nodes", "tolerate", "resource"])


def read_as_sacct_cell(text):
    """The text in each column of a sound job, all the way to its pods."""
    job = {
        "JobID": "7",
        "User": "ann",
        "Account": "lab",
        "Partition": "gpu",
        "Submit": "1800000000",
        "Eligible": "",
        "Start": "1800000060",
        "Elapsed": "1:00",
        "TimelimitRaw": "5",
        "AllocTRES": "cpu=1",
        "NNodes": "1",
        "ReqMem": "1Gc",
        "ReqGRES": "",
    }

    def read(column):
        read_sacct("|".join(job) + "\n" + "|".join((job | {column: text}).values()), export := Export())
        submit_jobs(export, trace := Trace(objects=[node("a", labels={"pool": "gpu"})]), "pool")
        assert all(trace.origin <= each.time <= each.recorded_start for each in trace.submissions)

    worst_refusal(read, job)


PARSERS = {
    "quantity": thousandths,
    "duration": parse_duration,
    "time": lambda text: format_time(parse_time(text)),
    "moment": lambda text: format_time(parse_moment(text, now=0)),
    "start": lambda text: format_time(parse_start(text, now=1_800_000_000)),
    "length": parse_length,
    "usage since": lambda text: parse_period(text, None, NOW),
    "usage until": lambda text: parse_period(None, text, NOW),
    "usage record": read_record_name,
    "run": lambda text: parse_run(text).day,
    "repeat": lambda text: cron_line(text, datetime(2027, 1, 31, 14)),
    "selector": parse_selector,
    "constraints": lambda text: [
        each.accepts(value) for each in parse_constraints(text.splitlines()) for value in ("1.2", text[:63])
    ],
    "balance": parse_balance,
    "gang size": parse_stated_size,
    "gang topology": parse_topology,
    "annotation": read_as_annotation,
    "other tools' marks": read_as_other_tools_mark,
    "CEL": read_cel,
    "page query": read_as_page_query,
    "team": read_as_team,
    "cron": read_as_cron,
    "swf": lambda text: read_swf(text, Trace()),
    "sacct": lambda text: read_sacct(text, Export()),
    "sacct row": lambda text: read_sacct(f"JobID,Submit,Start,Elapsed,Timelimit,AllocTRES,ReqMem\n1,{text}", Export()),
    "sacct cell": read_as_sacct_cell,
    "sacct GPU type": lambda text: names_type(text, text[::2]),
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
    *["JobID|Submit|Start", "|", "1800000000,", "cpu=", "gres/gpu:", "gpu:", "K", "None", "node=", "_", "Gn"],
    *["device.driver == ", "device.attributes['a'].b == ", "'x'", "&&", "||", "//", "[", "]", "\\"],
    *["size=", "decayed-", "k!=", "\x1b", "\u202e", "\x85"],
]


def try_text(name, text):
    message = ""
    try:
        PARSERS[name](text)
    except InputError as error:
        message = str(error)
    assert message.isprintable(), message
    assert len(message) < 1000, message
