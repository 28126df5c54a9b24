"""Label selectors, as people type them."""

import re

from extender.kube.wire import Manifest
from extender.model.constraints import parse_label_key, parse_label_value
from extender.model.errors import InputError, quoted

_MAX_TERMS = 64
_TERM = re.compile(r"\s*(!?)\s*([^\s=!,()]+)\s*(?:(==?|!=)\s*([^\s,=]*)|\s(in|notin)\s*\(([^()]+)\))?\s*(?:,|$)")


def parse_selector(text: str) -> Manifest:
    """Read kubectl's `-l` syntax as a LabelSelector."""
    spelled = " ".join(text.split())
    labels, expressions, position = {}, [], 0
    while position < len(spelled):
        term = _TERM.match(spelled, position)
        if not term or (term[1] and (term[3] or term[5])):
            raise InputError(f"{quoted(text)} is not a selector; write it like pool=a100,zone!=b")
        position, key = term.end(), parse_label_key(term[2])
        if term[3] in ("=", "==") and key not in labels:
            labels[key] = parse_label_value(term[4])
        elif term[3] or term[5]:
            values = [parse_label_value(value.strip()) for value in (term[6] or term[4]).split(",")]
            operator = "NotIn" if term[3] == "!=" or term[5] == "notin" else "In"
            expressions.append({"key": key, "operator": operator, "values": values})
        else:
            expressions.append({"key": key, "operator": "DoesNotExist" if term[1] else "Exists"})
        if len(labels) + len(expressions) > _MAX_TERMS:
            raise InputError(f"the selector has more terms than the limit of {_MAX_TERMS}")
    if not labels and not expressions:
        raise InputError("the selector is empty; write it like pool=a100")
    return {key: value for key, value in (("matchLabels", labels), ("matchExpressions", expressions)) if value}
