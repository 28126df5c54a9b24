"""Every parser that we wrote, as a function of text. Each must return, or raise InputError."""

from contextlib import suppress

from extender.cli.typed import parse_moment, parse_selector
from extender.model.balance import parse_balance
from extender.model.constraints import parse_constraints
from extender.model.errors import InputError
from extender.model.gang import parse_stated_size, parse_topology
from extender.model.resources import thousandths
from extender.model.times import format_time, parse_duration, parse_time
from extender.simulate.openb import read_openb
from extender.simulate.swf import read_swf
from extender.simulate.trace import Trace

PARSERS = {
    "quantity": thousandths,
    "duration": parse_duration,
    "time": lambda text: format_time(parse_time(text)),
    "moment": lambda text: format_time(parse_moment(text, now=0)),
    "selector": parse_selector,
    "constraints": lambda text: [
        each.accepts(value) for each in parse_constraints(text.splitlines()) for value in ("1.2", text[:63])
    ],
    "balance": parse_balance,
    "gang size": parse_stated_size,
    "gang topology": parse_topology,
    "swf": lambda text: read_swf(text, Trace()),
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
    *["name,cpu_milli,memory_mib,num_gpu\n", "sn,cpu_milli,memory_mib,gpu\n", "a,1,1,1\n", "1 " * 9, "; MaxProcs: "],
]


def try_all(text):
    for parse in PARSERS.values():
        with suppress(InputError):
            parse(text)
