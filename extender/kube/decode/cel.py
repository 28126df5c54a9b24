"""The little that Berth reads of CEL: plain comparisons of a device's driver and attributes. It runs none."""

import re
from collections.abc import Iterable

_LONGEST = 10 << 10
"""Kubernetes' own limit."""
_DOUBTFUL = re.compile(r"""\|\| | \? | !\s*\( | '{3} | "{3} | \\["']""", re.VERBOSE)
"""Alternatives, negations, and strings that may not end at the next quote."""
_TOKEN = re.compile(r""" "[^"]*" | '[^']*' | //[^\n]* | && | . """, re.VERBOSE | re.DOTALL)
_DRIVER = re.compile(r"""device\.driver\s*==\s*["']([^"'\\]+)["']""")
_ATTRIBUTE = re.compile(r"""device\.attributes\[["']([^"'\\]+)["']\]\.(\w+)\s*==\s*["']([^"'\\]*)["']""")


def required_of_a_device(expressions: Iterable[str]) -> tuple[str, list[tuple[str, str]]]:
    """The driver, or "", and the attributes by their full names. Any other term is left to kube-scheduler."""
    terms = [term for expression in expressions for term in _terms(expression)]
    driver = next((found[1] for term in terms if (found := _DRIVER.fullmatch(term))), "")
    return driver, [(f"{each[1]}/{each[2]}", each[3]) for each in filter(None, map(_ATTRIBUTE.fullmatch, terms))]


def _terms(expression: str) -> list[str]:
    """Those that `&&` joins outside all brackets, strings and comments, so that each must hold."""
    if len(expression) > _LONGEST or _DOUBTFUL.search(expression):
        return []
    terms, depth = [""], 0
    for token in _TOKEN.findall(expression):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == "&&" and not depth:
            terms.append("")
        elif not token.startswith("//"):
            terms[-1] += token
    return [term.strip() for term in terms]
