import random
from itertools import product

import numpy as np
import pytest

from extender.placement.fit import solver
from extender.placement.fit.solver import PodSet, SearchBudget, is_valid
from extender.placement.steps import run_to_end


def find_solution(*arguments, **options):
    return run_to_end(solver.find_solution(*arguments, **options))


def pod_set(count, demand, nodes, **options):
    return PodSet(count, np.array(demand).reshape(-1, 1), np.array(nodes, dtype=np.int64), **options)


def brute_force(free, pod_sets, domains):
    singles = [each for each in pod_sets for _ in range(each.count)]
    for nodes in product(*(each.nodes.tolist() for each in singles)):
        used = np.zeros_like(free)
        for each, node in zip(singles, nodes, strict=True):
            used[:, node] += each.demand[:, 0]
        together = domains is None or (len({domains[node] for node in nodes}) == 1 and domains[nodes[0]])
        if (used <= free).all() and together:
            return True
    return False


def test_the_mapper_finds_a_mapping_exactly_when_brute_force_does():
    outcomes = []
    for seed in range(600):
        rng = random.Random(seed)
        size = rng.randint(2, 4)
        free = np.array([[rng.randint(2, 9) for _ in range(size)] for _ in range(2)])
        pod_sets = [
            pod_set(
                rng.randint(1, 2),
                [rng.randint(1, 4), rng.randint(0, 3)],
                rng.sample(range(size), rng.randint(size - 1, size)),
            )
            for _ in range(rng.randint(1, 3))
        ]
        domains = np.array([rng.randint(0, 2) for _ in range(size)]) if seed % 3 == 0 else None
        solution = find_solution(free, pod_sets, domains)
        outcomes.append(bool(solution.nodes))
        assert (outcomes[-1], solution.gave_up) == (brute_force(free, pod_sets, domains), False), seed
        assert not solution.nodes or is_valid(free, pod_sets, solution.nodes)
    assert 150 < sum(outcomes) < 450


@pytest.mark.parametrize(
    ("nodes", "valid"), [([0, 1], True), ([0], False), ([0, 0], False), ([0, 2], False), ([0, 1, 1], False)]
)
def test_a_valid_solution_has_every_chunk_on_a_node_that_holds_it(nodes, valid):
    free, pod_sets, mapped = np.array([[3, 3, 3]]), [pod_set(2, [2], [0, 1])], [np.array(nodes)]
    assert is_valid(free, pod_sets, mapped) == valid


def test_chunks_return_to_their_last_nodes():
    solution = find_solution(np.array([[4, 4, 4]]), [pod_set(3, [1], [0, 1, 2], wanted=np.array([0, 1, 1]))])
    assert solution.nodes[0].tolist() == [0, 1, 2]


def test_a_bounded_search_says_that_it_gave_up():
    pod_sets = [pod_set(1, [10 + i], range(12)) for i in range(13)]
    solution = find_solution(np.full((1, 12), 22), pod_sets + pod_sets, budget=SearchBudget(50_000))
    assert (solution.nodes, solution.gave_up) == ([], True)
