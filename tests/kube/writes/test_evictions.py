"""The Eviction API's errors, in the API server's own words."""

import pytest

from extender.kube.api.client import ApiError
from extender.kube.writes.pods import is_worth_another_try


@pytest.mark.parametrize(
    ("status", "text", "tries_again"),
    [
        (429, "Cannot evict pod as it would violate the pod's disruption budget.", False),
        (500, "This pod has more than one PodDisruptionBudget, which the eviction subresource does not", False),
        (403, 'poddisruptionbudget.policy "b" is forbidden: pdb disruptions allowed is negative', False),
        (429, "Too many requests, please try again later.", True),
        (409, 'Operation cannot be fulfilled on poddisruptionbudgets.policy "b": the object has been modified', True),
        (504, 'Timeout: couldn\'t update PodDisruptionBudget "b" due to conflicts', True),
    ],
)
def test_only_a_budgets_refusal_sends_the_planner_to_other_victims(status, text, tries_again):
    assert is_worth_another_try(ApiError(status, text)) == tries_again
