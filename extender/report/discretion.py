"""What the viewer forgets of each pod, since it cannot tell who asks.

A `Pod` has no image, command or environment to begin with, and no report shows its labels, selectors or tolerations.
What is left is the text that Berth's reasons quote. Pods are placed as before without it.
"""

import re

from msgspec.structs import astuple, replace

from extender.model.annotations import Annotations
from extender.model.constraints import DISTINCT, Constraint
from extender.model.events import Event, Upserted
from extender.model.pod import Pod

_FAULT = re.compile(r"(annotation '[^']*'): .*", re.DOTALL)
_QUOTATION = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1)[^\\])*(?:\1|\\?\Z)""", re.DOTALL)


class _Unquoted(Constraint, frozen=True):
    def __str__(self) -> str:
        return "..."


def discreet(event: Event) -> Event:
    match event:
        case Upserted(Pod() as pod):
            return Upserted(without_quotes(pod))
    return event


def without_quotes(pod: Pod) -> Pod:
    if pod.gang and pod.gang.error:
        pod = replace(pod, gang=replace(pod.gang, error=_without_fault(pod.gang.error)))
    if pod.marks.unhonoured:
        pod = replace(pod, marks=replace(pod.marks, unhonoured=tuple(map(_without_fault, pod.marks.unhonoured))))
    return replace(pod, annotations=_annotations(pod.annotations), message=_message(pod.message))


def _annotations(own: Annotations) -> Annotations:
    if not (own.error or own.constraints or own.container_constraints):
        return own
    return replace(
        own,
        error=_without_fault(own.error),
        constraints=tuple(map(_constraint, own.constraints)),
        container_constraints=tuple((name, _constraint(rule)) for name, rule in own.container_constraints),
    )


def _constraint(rule: Constraint) -> Constraint:
    """One that keeps siblings apart has only a label's name and a count."""
    return rule if rule.operator == DISTINCT else _Unquoted(*astuple(rule))


def _without_fault(text: str) -> str:
    return _FAULT.sub(r"\1 is not valid", text)


def _message(text: str) -> str:
    """kube-scheduler repeats Berth's reasons, and its own may quote the spec too."""
    return _QUOTATION.sub("'...'", _without_fault(text))
