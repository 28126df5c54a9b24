"""The policies and Teams to compare."""

from pathlib import Path
from typing import NamedTuple

from extender.kube.manifests.files import read_manifests
from extender.model.errors import InputError, within
from extender.model.policy import DEFAULT, DEFAULT_RULES, Policy, Rules
from extender.model.records import Namespace
from extender.model.team import Team
from extender.simulate.readers import read_valid
from extender.simulate.replay import STOCK
from extender.simulate.trace import Trace


class Scenario(NamedTuple):
    name: str
    rules: Rules
    trace: Trace


def scenarios_of(trace: Trace, policies: list[Path], *, stock: bool) -> list[Scenario]:
    own = [each.rules for each in trace.objects if isinstance(each, Policy) and each.name == DEFAULT and each.rules]
    plain = Scenario(DEFAULT, own[-1] if own else DEFAULT_RULES, trace)
    scenarios = [each for path in policies for each in _scenarios_in(path, plain)] or [plain]
    return [*scenarios, Scenario("stock-stand-in", STOCK, trace.without_teams())] if stock else scenarios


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
    if not policies:
        return [Scenario(path.stem, plain.rules, trace)]
    return [
        Scenario(path.stem if len(policies) == 1 else each.name, each.rules, trace) for each in policies if each.rules
    ]
