"""The policies and Teams to compare."""

from pathlib import Path
from typing import NamedTuple

from extender.kube.manifests.files import read_manifests
from extender.model.errors import InputError, within
from extender.model.policy import DEFAULT, DEFAULT_RULES, Policy, Rules
from extender.model.records import Namespace
from extender.model.team import Team
from extender.model.times import format_duration
from extender.simulate.manifests import read_valid
from extender.simulate.replay import STOCK
from extender.simulate.trace import Trace

_STOCK = "stock-stand-in"


class Scenario(NamedTuple):
    name: str
    rules: Rules
    trace: Trace
    other_names: tuple[str, ...] = ()
    """To tell it from another of its name, the best first."""

    def describe(self) -> str:
        """The settings that most decide the figures."""
        holds, teams = self.rules.holds, len(self.trace.teams)
        held = f"up to {holds.limit} holds after {format_duration(holds.after)}" if holds.limit else "no holds"
        text = f"order [{', '.join(self.rules.order)}], {held}, {holds.backfill} backfill, Teams: {teams or 'none'}"
        caveat = " It is Berth with these settings, so it keeps gangs whole." if self.rules is STOCK else ""
        return f"{self.name}: {text}.{caveat}"


def scenarios_of(trace: Trace, policies: list[Path], *, stock: bool) -> list[Scenario]:
    own = [each.rules for each in trace.objects if isinstance(each, Policy) and each.name == DEFAULT and each.rules]
    plain = Scenario(DEFAULT, own[-1] if own else DEFAULT_RULES, trace)
    scenarios = [each for path in policies for each in _scenarios_in(path, plain)] or [plain]
    return _told_apart([*scenarios, Scenario(_STOCK, STOCK, trace.without_teams())] if stock else scenarios)


def _told_apart(scenarios: list[Scenario]) -> list[Scenario]:
    named = []
    for number, each in enumerate(scenarios, start=1):
        others = [other for other in scenarios if other is not each]
        name = each.name
        if each.other_names and any(other.name == name for other in others):
            taken = {taken for other in others for taken in (other.name, *other.other_names)}
            name = next((free for free in each.other_names if free not in taken), f"{name}-{number}")
        named.append(each._replace(name=name))
    return named


def _scenarios_in(path: Path, plain: Scenario) -> list[Scenario]:
    """Each policy is tried as the one named default, with the file's Teams."""
    manifests = read_manifests(path)
    with within(str(path)):
        objects = [read_valid(each) for each in manifests]
        policies = [each for each in objects if isinstance(each, Policy)]
        if not policies and not any(isinstance(each, Team) for each in objects):
            raise InputError("it holds no PlacementPolicy and no Team")
        if error := next((each.error for each in policies if each.error), ""):
            raise InputError(error)
    trace = plain.trace.with_objects(each for each in objects if isinstance(each, Team | Namespace))
    whole = str(path.with_suffix(""))
    if not policies:
        return [Scenario(path.stem, plain.rules, trace, (whole,))]
    if len(policies) == 1 and policies[0].rules:
        return [Scenario(path.stem, policies[0].rules, trace, (policies[0].name, whole))]
    return [Scenario(each.name, each.rules, trace, (f"{whole}/{each.name}",)) for each in policies if each.rules]
