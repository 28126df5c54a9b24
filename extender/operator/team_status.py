"""What a Team's status says. Nothing in it changes with time alone, or Berth would write while idle."""

from collections import Counter
from collections.abc import Mapping, Sequence

import msgspec

from extender.kube.wire import Manifest
from extender.model.resources import CPU, DISK, MEMORY, format_resources
from extender.model.selectors import format_selector
from extender.model.team import DEFAULT_TEAM, Team
from extender.model.times import format_time
from extender.placement.queries.team_figures import Figures
from extender.state.tenants import Tenants

_NAMED = 10
_GIB = 1 << 30


def verdict_on(team: Team, tenants: Tenants, before: Manifest, now: int) -> Manifest:
    """The part of the status that changes only with Teams and namespaces."""
    since = {(each["type"], each["status"]): each.get("lastTransitionTime") for each in before.get("conditions", ())}

    def condition(kind: str, holds: bool, reason: str, message: str) -> Manifest:
        return {
            "type": kind,
            "status": str(holds),
            "reason": reason,
            "message": message,
            "observedGeneration": team.generation,
            "lastTransitionTime": since.get((kind, str(holds))) or format_time(now),
        }

    lost = tenants.lost_by(team)
    verdict: Manifest = {
        "conditions": [
            condition("Valid", not team.error, "Invalid" if team.error else "Valid", describe_validity(team)),
            condition("Conflict", bool(lost), "NamespaceTaken" if lost else "NoConflict", describe_losses(lost)),
        ]
    }
    if team.spec:
        verdict |= {
            "lastValid": msgspec.json.decode(team.last_valid),
            "lastValidGeneration": team.last_valid_generation,
        }
    if team.name == DEFAULT_TEAM:
        verdict["homeNamespace"] = tenants.home
    return verdict


def describe_validity(team: Team) -> str:
    if team.error:
        consequence = (
            "The last valid spec stays in force." if team.spec else "The Team has no effect until it is mended."
        )
        return f"{team.error}{'' if team.error.endswith('?') else '.'} {consequence}"
    if team.name == DEFAULT_TEAM and team.spec and team.spec.namespace_selector is not None:
        return "The spec is in force, but for namespaceSelector: default has every namespace that no other Team has."
    return "The spec is in force."


def describe_losses(lost: Mapping[str, str]) -> str:
    if not lost:
        return "No other Team has a namespace that this one wants."
    named = ", ".join(f"{namespace} to Team {lost[namespace]}" for namespace in sorted(lost)[:_NAMED])
    more = f", and {len(lost) - _NAMED} more" if len(lost) > _NAMED else ""
    rule = "A namespace goes to the Team that names it, else to the older."
    return f"It loses the namespace {named}{more}. {rule}"


def summary_of(team: Team, figures: Sequence[Figures], accelerators: Sequence[str]) -> Manifest:
    """The columns of `kubectl get teams`. For `default` they are totals over its namespaces, or say otherwise."""
    if team.spec is None:
        return {}
    limited = [name for limit in team.spec.limits for name, _ in limit.amounts]
    names = _short_names([*accelerators, *limited] if accelerators or limited else [CPU])

    def total(parts: list[Counter[str]]) -> str:
        amounts = {name: sum(part[name] for part in parts) for name in names}
        shown = [name for name in names if amounts[name]] or list(names)[:1]
        return ", ".join(f"{_amount(name, amounts[name])} {names[name]}" for name in shown)

    limits = "; ".join(
        ", ".join(f"{_amount(name, amount)} {names[name]}" for name, amount in limit.amounts)
        + (f" on {format_selector(limit.pool)}" if limit.pool else "")
        for limit in team.spec.limits
    )
    share = _percent(max((each.share for each in figures), default=0))
    is_default = team.name == DEFAULT_TEAM
    return {
        "namespaces": sum(len(each.tenant.namespaces) for each in figures),
        "weight": f"{team.spec.weight:.10g}" + (" each" if is_default else ""),
        "limit": limits + (" each" if is_default else "") if limits else "none",
        "inUse": total([each.in_use for each in figures]),
        "booked": total([each.booked for each in figures]),
        "waiting": sum(each.waiting for each in figures),
        "share": f"max {share}" if is_default else share,
    }


def _short_names(resources: Sequence[str]) -> dict[str, str]:
    """Without the vendor, unless two would then be alike."""
    short = {name: name.rpartition("/")[2] for name in resources}
    counts = Counter(short.values())
    return {name: word if counts[word] == 1 else name for name, word in short.items()}


def _amount(name: str, amount: int) -> str:
    if name == CPU:
        return f"{amount / 1000:.10g}"
    if name in (MEMORY, DISK) and amount >= _GIB:
        return f"{round(amount / _GIB, 1):.10g}Gi"
    return format_resources(((name, amount),))[name]


def _percent(share: float) -> str:
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"
