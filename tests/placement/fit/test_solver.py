import random
from itertools import product

import numpy as np
import pytest

from extender.placement.fit import solver
from extender.placement.fit.solver import Chunks, Effort, Topology, is_valid
from extender.placement.steps import finish


def find_mapping(*arguments, **options):
    return finish(solver.find_mapping(*arguments, **options))


def chunks(count, demand, nodes, **options):
    return Chunks(count, np.array(demand).reshape(-1, 1), np.array(nodes, dtype=np.int64), **options)


def brute_force(room, problem, domains):
    singles = [each for each in problem for _ in range(each.count)]
    for nodes in product(*(each.nodes.tolist() for each in singles)):
        used = np.zeros_like(room)
        for each, node in zip(singles, nodes, strict=True):
            used[:, node] += each.demand[:, 0]
        together = domains is None or (len({domains[node] for node in nodes}) == 1 and domains[nodes[0]])
        if (used <= room).all() and together:
            return True
    return False


def test_the_mapper_finds_a_mapping_exactly_when_brute_force_does():
    outcomes = []
    for seed in range(600):
        rng = random.Random(seed)
        size = rng.randint(2, 4)
        room = np.array([[rng.randint(2, 9) for _ in range(size)] for _ in range(2)])
        problem = [
            chunks(
                rng.randint(1, 2),
                [rng.randint(1, 4), rng.randint(0, 3)],
                rng.sample(range(size), rng.randint(size - 1, size)),
            )
            for _ in range(rng.randint(1, 3))
        ]
        domains = np.array([rng.randint(0, 2) for _ in range(size)]) if seed % 3 == 0 else None
        mapping = find_mapping(room, problem, None if domains is None else Topology(domains))
        outcomes.append(bool(mapping.nodes))
        assert (outcomes[-1], mapping.gave_up) == (brute_force(room, problem, domains), False), seed
        assert not mapping.nodes or is_valid(room, problem, mapping.nodes)
    assert 150 < sum(outcomes) < 450


@pytest.mark.parametrize(
    ("nodes", "partly", "completely"),
    [([0], True, False), ([0, 1], True, True), ([0, 0], False, False), ([2], False, False)],
)
def test_partial_and_complete_validity(nodes, partly, completely):
    room, problem, mapped = np.array([[3, 3, 3]]), [chunks(2, [2], [0, 1])], [np.array(nodes)]
    assert (is_valid(room, problem, mapped, complete=False), is_valid(room, problem, mapped)) == (partly, completely)


def test_chunks_return_to_their_last_nodes():
    mapping = find_mapping(np.array([[4, 4, 4]]), [chunks(3, [1], [0, 1, 2], wanted=np.array([0, 1, 1]))])
    assert mapping.nodes[0].tolist() == [0, 1, 2]


def test_a_soft_topology_spans_as_few_domains_as_it_can():
    room, problem, domains = np.ones((1, 5), dtype=np.int64), [chunks(4, [1], range(5))], np.array([1, 2, 2, 3, 3])
    assert not find_mapping(room, problem, Topology(domains)).nodes
    assert find_mapping(room, problem, Topology(domains, hard=False)).nodes[0].tolist() == [1, 2, 3, 4]


def test_a_bounded_search_says_that_it_gave_up():
    problem = [chunks(1, [10 + i], range(12)) for i in range(13)]
    mapping = find_mapping(np.full((1, 12), 22), problem + problem, effort=Effort(50_000))
    assert (mapping.nodes, mapping.gave_up) == ([], True)
