"""A report of `explain` for the terminal: the answer, then the reason, what is in the way, and what to do."""

from collections.abc import Sequence

from extender.cli.terminal import one_line, say
from extender.cli.typed import describe_moment
from extender.model.reasons import Cause, Reason
from extender.model.times import parse_time
from extender.report.explain import Report
from extender.report.waits import Why
from extender.report.words import counted, nodes_refused, roughly


def print_report(report: Report, *, verbose: bool) -> None:
    if report.absent:
        say(one_line(f"{report.workload}: {report.reason}"), "bold")
    elif report.node is not None:
        _print_bound(report)
    else:
        _print_waiting(report, verbose=verbose)


def _print_bound(report: Report) -> None:
    if report.running == 1:
        say(f"{one_line(report.workload)} is bound to {report.node}.", "bold")
    else:
        say(f"{one_line(report.workload)} has all its {report.running} pods bound.", "bold")
    if report.end:
        is_ahead = parse_time(report.now) < parse_time(report.end)
        say(f"Its time {'is' if is_ahead else 'was'} up at {describe_moment(parse_time(report.end))}.")
    for line in filter(None, (report.reason, *report.warnings)):
        say(one_line(line), "yellow")


def _print_waiting(report: Report, *, verbose: bool) -> None:
    say(one_line(_answer(report)), "bold")
    if report.why is not Why.STARTING and report.reason not in report.causes:
        say(one_line(report.reason))
    for line in (*report.causes, *report.warnings):
        say(one_line(line), "yellow")
    if report.running:
        say(f"Of its pods, {report.running} run and {report.pods} wait. This is about the next to start.")
    if report.pods > 1 and report.starting_now and not report.quota:
        say(f"{report.starting_now} of its {report.pods} pods would start now.")
    if report.position and report.why is not Why.STARTING:
        say(f"It is number {report.position} in the queue.")
    _print_list("In its way", [each.text for each in report.in_the_way])
    _print_list("First", report.required)
    options = [each for each in report.advice if each not in report.required]
    _print_list(f"{'Then, to' if report.required else 'To'} start it now, do one of these", options)
    if report.autoscaler_seen and report.autoscaler_helps is False and not report.blocked:
        say("\nNo autoscaler will add a node: to an autoscaler the pod looks schedulable.")
    if report.asked_node:
        refusals = [f"refused: {stage.reason}" for stage in report.stages]
        _print_list(f"Node {report.asked_node}", refusals or ["It passes every stage."])
    elif verbose or not (report.blocked or report.why is Why.STARTING):
        _print_nodes(report)
    if verbose:
        _print_details(report)


def _answer(report: Report) -> str:
    name, now = report.workload, parse_time(report.now)
    waits = f"{name} {'waits' if report.submitted else 'would wait'}."
    if report.expected_start is None:
        if report.blocked or report.required:
            return f"{name} cannot start as it is."
        if report.starts_after:
            moment = describe_moment(parse_time(report.starts_after))
            return f"{waits} It is not expected to start before {moment}, and Berth has looked no further."
        return f"{waits} No start can be foreseen: something that it waits for has no known end."
    start = parse_time(report.expected_start)
    when = "now" if start <= now else f"{describe_moment(start)}, in {roughly(start - now)}"
    where = f"{'with the first pod ' if report.pods > 1 else ''}on {report.expected_node}"
    if report.why is Why.OTHER_SCHEDULER:
        return f"{name} is not Berth's to place. If it were, it would start {when}, {where}."
    if start <= now:
        return f"{name} can start now, {where}."
    return f"{waits} Expected start: {when}, {where}, if stated durations are kept."


def _print_nodes(report: Report) -> None:
    lines = [nodes_refused(Reason(Cause(stage.cause), stage.reason), stage.refused) for stage in report.stages]
    if left := report.stages[-1].remaining if report.stages else report.nodes:
        lines.append(f"{counted(left, 'node')} had room for one pod")
    _print_list(f"Of {counted(report.nodes, 'node')}", lines)


def _print_details(report: Report) -> None:
    ranked = [
        f"{each.rank}. {each.node}: " + ", ".join(f"{name} {score}" for name, score in each.keys.items())
        for each in report.candidates
    ]
    _print_list("Best nodes, by keys of which the lowest is best", ranked)
    if report.scheduler_message:
        say(f"\nkube-scheduler says, counting nodes: {one_line(report.scheduler_message)}", "dim")


def _print_list(heading: str, lines: Sequence[str]) -> None:
    if lines:
        say(f"\n{heading}:\n" + "\n".join(f"  - {one_line(line)}" for line in lines))
