"""kube-scheduler's required rules between pods, as counts of pods in each domain."""

import copy
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice, repeat

import numpy as np

from extender.model.pod import Pod
from extender.model.pod_rules import Spread, Term
from extender.model.records import Namespace
from extender.model.resources import PODS
from extender.model.selectors import NO_LABELS, Labels, Selector, matches
from extender.placement.queries.node_requirements import selected, tainted
from extender.state.arrays import Ints, Mask, Rows
from extender.state.cluster import State

_MOST_FOREIGN_TERMS = 64
_MOST_LABEL_SETS = 4000
"""There may be a set of labels for every pod. A rule that would take more tests is left to kube-scheduler."""


def selects(state: State, term: Term, pod: Pod) -> bool:
    return term.selector is not None and covers(state, term, pod.namespace) and matches(term.selector, pod.labels)


def covers(state: State, term: Term, namespace: str) -> bool:
    known = state.all(Namespace).get(namespace) if term.namespace_selector else None
    return term.covers(namespace, known.labels if known else NO_LABELS)


def is_anchor(state: State, terms: tuple[Term, ...], pod: Pod) -> bool:
    """Whether the pod satisfies an affinity. Only one that all of the terms select does."""
    return bool(terms) and all(selects(state, term, pod) for term in terms)


def is_ruled(state: State, pod: Pod) -> bool:
    """Whether a rule of its own, or of a pod on a node, has a say in where it goes."""
    return bool(pod.rules.terms) or any(selects(state, term, pod) for term in state.node_pods.anti_affinity)


def as_rules_see(state: State, pods: Sequence[Pod], foreign: Sequence[Term]) -> dict[str, Hashable]:
    """By UID: equal for pods of one namespace that no rule, their own or `foreign`, tells apart."""
    terms = list({term for rules in {pod.rules for pod in pods} for term in rules.terms})
    if foreign := [term for term in foreign if covers(state, term, pods[0].namespace)]:
        labels = set(chain.from_iterable(pod.labels.items() for pod in pods))
        terms += [term for term in foreign if _may_select(term, labels)][:_MOST_FOREIGN_TERMS]
    keys = list({requirement.key for term in terms for requirement in term.selector or ()})
    known: dict[tuple[str | None, ...], Hashable] = {}
    found: dict[str, Hashable] = {}
    for pod in pods:
        if (values := tuple(map(pod.labels.get, keys))) not in known:
            known[values] = bytes(selects(state, term, pod) for term in terms)
        found[pod.uid] = pod.rules, known[values]
    return found


def _may_select(term: Term, labels: set[tuple[str, str]]) -> bool:
    named = (each for each in term.selector or () if each.operator == "In")
    return all(not labels.isdisjoint(zip(repeat(each.key), each.values)) for each in named)


@dataclass(slots=True, eq=False)
class DomainCount:
    """Pods by the value of one node label. Code 0 is that of the nodes on which none counts."""

    codes: Ints
    counts: Ints

    def add(self, rows: Rows | int, pods: Ints | int = 1) -> None:
        np.add.at(self.counts, self.codes[rows], pods)
        self.counts[0] = 0

    def at(self, rows: Rows) -> Ints:
        return self.counts[self.codes[rows]]


@dataclass(slots=True, eq=False)
class SpreadCount(DomainCount):
    rule: Spread
    domains: Ints
    """Those that the least count is taken over."""
    own: int
    """1 if the rule counts its own pod."""

    def ceiling(self, counts: Ints) -> int:
        """The most that a domain may hold before the pod joins it."""
        least = int(counts[self.domains].min()) if len(self.domains) >= self.rule.min_domains else 0
        return least + self.rule.max_skew - self.own


class RuleCounts:
    """What one pod's rules, and others' anti-affinity to it, count. It starts from empty nodes."""

    def __init__(self, state: State, pod: Pod) -> None:
        self._state, self.pod = state, pod
        self.barring: dict[str, DomainCount] = {}
        """By label: the pods that it may not be near, whichever of the two says so."""
        self.anchors = [self._empty(term.key) for term in pod.rules.affinity]
        self.spreads = [self._spread(rule) for rule in pod.rules.spread]
        self._may_be_first = is_anchor(state, pod.rules.affinity, pod)
        self.counted_on = state.nodes.mask([])
        """The nodes on which `now` has found a pod to count."""
        self._left = _MOST_LABEL_SETS

    @classmethod
    def now(cls, state: State, pod: Pod) -> "RuleCounts":
        """With the pods that are on nodes, or assumed there."""
        counts = cls(state, pod)
        counts._count_barring()
        if counts.anchors and not counts._count(pod.rules.affinity, counts.anchors, state.node_pods.labelled):
            counts.anchors = []
        counts._count_spread()
        return counts

    def counting(self, other: Pod) -> list[DomainCount]:
        """The counts that another pod is, or would be, a part of, each as often as it is."""
        state, pod = self._state, self.pod
        found = [self._barring(term.key) for term in pod.rules.anti_affinity if selects(state, term, other)]
        found += [self._barring(term.key) for term in other.rules.anti_affinity if selects(state, term, pod)]
        if is_anchor(state, pod.rules.affinity, other):
            found += self.anchors
        return found + [each for each in self.spreads if not other.terminating and self._spreads(each.rule, other)]

    def remove(self, others: Iterable[tuple[Pod, int]]) -> None:
        for other, row in others:
            for count in self.counting(other):
                count.add(row, -1)

    def is_barred(self, rows: Rows) -> Mask:
        barred = np.zeros(len(rows), dtype=np.bool_)
        for count in self.barring.values():
            barred |= count.at(rows) > 0
        return barred

    def lacks_an_anchor(self, rows: Rows) -> Mask:
        lacking, is_first = np.zeros(len(rows), dtype=np.bool_), self.is_first
        for count in self.anchors:
            lacking |= count.codes[rows] == 0 if is_first else count.at(rows) <= 0
        return lacking

    def is_too_skewed(self, rows: Rows) -> Mask:
        skewed = np.zeros(len(rows), dtype=np.bool_)
        for count in self.spreads:
            skewed |= (count.codes[rows] == 0) | (count.at(rows) > count.ceiling(count.counts))
        return skewed

    def allows(self, rows: Rows) -> Mask:
        return ~(self.is_barred(rows) | self.lacks_an_anchor(rows) | self.is_too_skewed(rows))

    @property
    def is_first(self) -> bool:
        """The first of pods with an affinity to their own kind may go anywhere."""
        return self._may_be_first and not any(count.counts.any() for count in self.anchors)

    def in_the_way(self, rows: Rows) -> Ints:
        """Roughly how many pods would have to leave."""
        total = np.zeros(len(rows), dtype=np.int64)
        for count in self.barring.values():
            total += count.at(rows).clip(0)
        for spread in self.spreads:
            total += (spread.at(rows) - spread.ceiling(spread.counts)).clip(0)
        return total

    def copy(self) -> "RuleCounts":
        twin = copy.copy(self)
        twin.barring = {key: replace(each, counts=each.counts.copy()) for key, each in self.barring.items()}
        twin.anchors = [replace(each, counts=each.counts.copy()) for each in self.anchors]
        twin.spreads = [replace(each, counts=each.counts.copy()) for each in self.spreads]
        return twin

    def _empty(self, key: str) -> DomainCount:
        column = self._state.nodes.attribute(key)
        return DomainCount(column.codes.copy(), np.zeros(len(column.values), dtype=np.int64))

    def _barring(self, key: str) -> DomainCount:
        if key not in self.barring:
            self.barring[key] = self._empty(key)
        return self.barring[key]

    def _spread(self, rule: Spread) -> SpreadCount:
        nodes, requirements, count = self._state.nodes, self.pod.node_requirements, self._empty(rule.term.key)
        for each in self.pod.rules.spread:
            count.codes *= nodes.attribute(each.term.key).codes != 0
        if rule.honours_affinity:
            count.codes *= selected(nodes, requirements)
        if rule.honours_taints:
            count.codes *= ~tainted(nodes, requirements)
        domains = np.flatnonzero(np.bincount(count.codes)[1:]) + 1
        return SpreadCount(count.codes, count.counts, rule, domains, selects(self._state, rule.term, self.pod))

    def _spreads(self, rule: Spread, other: Pod) -> bool:
        """An empty selector counts nobody."""
        return bool(rule.term.selector) and selects(self._state, rule.term, other)

    def _count_barring(self) -> None:
        state, node_pods = self._state, self._state.node_pods
        for term in node_pods.anti_affinity:
            if selects(state, term, self.pod):
                rows = node_pods.anti_affinity.rows(term)
                self._barring(term.key).add(rows, node_pods.anti_affinity.counts(term))
                self.counted_on[rows] = True
        for term in self.pod.rules.anti_affinity:
            self._count((term,), [self._barring(term.key)], node_pods.labelled)

    def _count_spread(self) -> None:
        state, namespace = self._state, self.pod.namespace
        self.spreads = [
            each
            for each in self.spreads
            if not each.rule.term.selector or self._count((each.rule.term,), [each], [namespace])
        ]
        for row in np.flatnonzero(state.nodes.leaving[state.nodes.resources[PODS]]).tolist() if self.spreads else ():
            for other in filter(lambda other: other.terminating, state.node_pods.on(row)):
                for count in filter(lambda count: self._spreads(count.rule, other), self.spreads):
                    count.add(row, -1)

    def _count(self, terms: tuple[Term, ...], counts: Iterable[DomainCount], namespaces: Iterable[str]) -> bool:
        """Add the pods that all the terms select. False if there were too many to look at."""
        state = self._state
        if any(term.selector is None for term in terms):
            return True
        selector = tuple(requirement for term in terms for requirement in term.selector or ())
        for namespace in namespaces:
            tally = state.node_pods.labelled.get(namespace)
            if tally and all(covers(state, term, namespace) for term in terms):
                likely = list(islice(_narrowed(tally, selector), self._left))
                self._left -= len(likely)
                chosen = [labels for labels in likely if matches(selector, labels)]
                rows, pods = tally.rows_of(chosen), tally.counts_of(chosen)
                self.counted_on[rows] = True
                for count in counts:
                    count.add(rows, pods)
        return self._left > 0


def _narrowed(label_sets: Iterable[Labels], selector: Selector) -> Iterator[Labels]:
    """A first sieve, which runs no Python code for each set."""
    naming = next((each for each in selector if each.operator == "In"), None)
    if naming is None:
        return iter(label_sets)
    return compress(label_sets, map(set(naming.values).__contains__, map(dict.get, label_sets, repeat(naming.key))))
