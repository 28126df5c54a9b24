"""Label selectors, as people type them."""

import re

from extender.kube.wire import Manifest
from extender.model.constraints import parse_label_key
from extender.model.errors import InputError, quoted

_TERM = re.compile(r"\s*(!?)\s*([^\s=!,()]+)\s*(?:(==?|!=)\s*([^\s,=]*)|\s(in|notin)\s*\(([^()]+)\))?\s*(?:,|$)")


def parse_selector(text: str) -> Manifest:
    """Read kubectl's `-l` syntax as a LabelSelector."""
    labels, expressions, position = {}, [], 0
    while position < len(text.rstrip()):
        term = _TERM.match(text, position)
        if not term or (term[1] and (term[3] or term[5])):
            raise InputError(f"{quoted(text)} is not a selector; write it like pool=a100,zone!=b")
        position, key = term.end(), parse_label_key(term[2])
        if term[3] in ("=", "==") and key not in labels:
            labels[key] = term[4]
        elif term[3] or term[5]:
            values = [term[4]] if term[3] else [value.strip() for value in term[6].split(",")]
            operator = "NotIn" if term[3] == "!=" or term[5] == "notin" else "In"
            expressions.append({"key": key, "operator": operator, "values": values})
        else:
            expressions.append({"key": key, "operator": "DoesNotExist" if term[1] else "Exists"})
    if not labels and not expressions:
        raise InputError("the selector is empty; write it like pool=a100")
    return {key: value for key, value in (("matchLabels", labels), ("matchExpressions", expressions)) if value}
