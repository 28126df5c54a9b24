"""kube-scheduler's required rules between pods: affinity, anti-affinity and spread."""

from collections.abc import Mapping

from msgspec import Struct

from extender.model.selectors import Selector, matches


class Term(Struct, frozen=True, cache_hash=True):
    """Some pods, counted by the value of a node label."""

    key: str
    selector: Selector | None
    """None selects no pod."""
    namespaces: tuple[str, ...] = ()
    namespace_selector: Selector | None = None

    def covers(self, namespace: str, labels: Mapping[str, str]) -> bool:
        """Whether it looks at a namespace with these labels."""
        by_labels = self.namespace_selector is not None and matches(self.namespace_selector, labels)
        return by_labels or namespace in self.namespaces

    @property
    def size(self) -> int:
        return 1 + sum(1 + len(each.values) for each in (*(self.selector or ()), *(self.namespace_selector or ())))


class Spread(Struct, frozen=True):
    """A topology spread constraint with `DoNotSchedule`."""

    term: Term
    max_skew: int = 1
    min_domains: int = 1
    honours_affinity: bool = True
    honours_taints: bool = False


class PodRules(Struct, frozen=True, kw_only=True, cache_hash=True):
    affinity: tuple[Term, ...] = ()
    anti_affinity: tuple[Term, ...] = ()
    spread: tuple[Spread, ...] = ()

    @property
    def terms(self) -> tuple[Term, ...]:
        return (*self.affinity, *self.anti_affinity, *(each.term for each in self.spread))


NO_POD_RULES = PodRules()
