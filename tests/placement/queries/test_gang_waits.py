import re
from pathlib import Path

import pytest

from extender.model.pod import Pod
from extender.placement import filters
from extender.placement.queries.gang_waits import unknown_cause


def refused(reason):
    return Pod(uid="p", namespace="ns", name="p", message=f"0/1 nodes are available: 1 {reason}. preemption: none")


def test_no_reason_of_berths_filters_is_blamed_on_kube_scheduler():
    source = "".join(path.read_text() for path in Path(filters.__file__).parent.glob("*.py"))
    reasons = re.findall(r'"(node\(s\) [^"]+)"', source)
    assert len(reasons) > 20
    assert [
        each for each in reasons if "rules" not in each and "spread c" not in each and unknown_cause(refused(each))
    ] == []


@pytest.mark.parametrize(
    "reason", ["node(s) exceed max volume count", "node(s) had no available disk", "cannot allocate all claims"]
)
def test_a_cause_that_berth_does_not_model_is_quoted(reason):
    assert unknown_cause(refused(reason)) == f"0/1 nodes are available: 1 {reason}"
