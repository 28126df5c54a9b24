"""Which namespaces a report may speak of."""

Visible = frozenset[str] | None
"""The namespaces whose pods the caller may read. None is all of them."""


def may_see(visible: Visible, namespace: str) -> bool:
    return visible is None or namespace in visible
