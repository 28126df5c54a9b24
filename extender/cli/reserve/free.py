"""`berth free`."""

import time

from extender.cli.cluster import with_client
from extender.cli.reserve.booking import slot_choices, starts_of
from extender.cli.reserve.desk import Desk
from extender.cli.reserve.flags import Flags, without_nulls
from extender.cli.reserve.outcome import Outcome
from extender.cli.reserve.series import preview
from extender.cli.reserve.wording import slot_size
from extender.cli.typed import describe_moment
from extender.kube.api.client import Client
from extender.kube.wire import Manifest
from extender.model.times import FOREVER, format_time
from extender.report.availability import Answer

_LISTED = 5


def run_free(flags: Flags) -> None:
    flags.check_new()

    async def ask(client: Client) -> Outcome:
        return await (preview if flags.repeat else _starts)(Desk(client, flags.namespace), flags)

    with_client(flags.kubeconfig, flags.context, ask).finish(flags.output)


async def _starts(desk: Desk, flags: Flags) -> Outcome:
    now = int(time.time())
    spec = without_nulls(flags.terms()) | flags.timing(now)
    specs = [{"slots": slots, **spec} for slots in await slot_choices(desk, flags)]
    verdict, starts, good_until = await desk.answers.ask(starts_of(desk, flags.name, specs, _LISTED))
    options = [_option(flags, specs[answer.choice], answer) for answer in starts]
    data: Manifest = {"starts": [option["start"] for option in options], "options": options}
    data |= {"goodUntil": format_time(good_until), "reason": ""}
    if not starts:
        data["reason"] = verdict.status.message or "It fits only if it starts at once; leave out --start."
        return Outcome(data, f"No start can be offered. {data['reason']}", is_refused=True)
    lines = ["", "Earliest starts:"]
    for answer, option in zip(starts, options, strict=True):
        lines.append(f"  {describe_moment(answer.status.starts_at)}  {_in_short(flags, option['slots'])}")
    lines += ["", f"To book the first, by {describe_moment(good_until)} and before others do:"]
    lines.append(f"  {options[0]['command']}")
    if "start" not in spec and verdict.status.assignments and verdict.status.starts_at < starts[0].status.starts_at:
        lines.append("Without --start, it begins sooner still: these times leave you a minute to type.")
    return Outcome(data, "\n".join(lines))


def _option(flags: Flags, spec: Manifest, answer: Answer) -> Manifest:
    status = answer.status
    return {
        "start": format_time(status.starts_at),
        "end": format_time(status.end) if status.end < FOREVER else None,
        "slots": spec["slots"],
        "command": flags.command_for(spec, "--start", format_time(status.starts_at)),
    }


def _in_short(flags: Flags, slots: list[Manifest]) -> str:
    if flags.nodes:
        return f"{flags.nodes} whole node(s)"
    return " + ".join(f"{slot['count']} x {slot_size([slot], flags.gpu_resource)}" for slot in slots) + " GPUs"
