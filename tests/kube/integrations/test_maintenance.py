import json

import msgspec
import pytest

from extender.kube.integrations.maintenance import SIGNS, WireNodeClaim, read_node_claim, undisruptable_for
from extender.kube.kinds import NODES
from extender.model.maintenance import Mode, Sign
from extender.model.times import FOREVER

GKE_TIME = "cloud.google.com/scheduled-maintenance-time"


def sign_of(name="a", taint=(), label=(), annotation=(), condition=()):
    node = {
        "metadata": {"name": name, "labels": dict(label), "annotations": dict(annotation)},
        "spec": {"taints": [{"key": key, "value": value, "effect": "PreferNoSchedule"} for key, value in taint]},
        "status": {"conditions": [{"type": key, "status": value} for key, value in condition]},
    }
    return NODES.decode(json.dumps(node).encode()).sign


@pytest.mark.parametrize("row", SIGNS, ids=lambda row: row.key)
def test_each_row_is_read(row):
    key = row.key + "spot-itn" if row.key.endswith("/") else row.key
    sign = sign_of(**{row.place: [(key, row.value or "1800000000")]})
    assert (sign.mode, sign.start) == (row.mode, 1800000000 if row.start else None)


def test_a_sign_needs_its_value():
    assert sign_of(condition=[("VMEventScheduled", "False")]) is None


def test_the_worst_sign_counts_but_a_known_outage_is_not_lost():
    sign = sign_of(label=[(GKE_TIME, "99")], taint=[("medik8s.io/drain", "")])
    assert sign == Sign(Mode.DRAINING, None, (99, 99 + 4 * 3600))


def test_a_node_that_has_drifted_still_expires():
    claim = {
        "metadata": {"name": "a", "creationTimestamp": "1970-01-01T00:01:40Z"},
        "spec": {"expireAfter": "1h0m0s"},
        "status": {"conditions": [{"type": "Drifted", "status": "True"}]},
    }
    assert read_node_claim(msgspec.convert(claim, WireNodeClaim)).sign == Sign(Mode.SCHEDULED, None, (3700, FOREVER))


@pytest.mark.parametrize(
    ("mark", "seconds"),
    [("true", FOREVER), ("1h30m", 5400), ("1.5h", 5400), ("false", 0), ("90", 0), ("1d2h", 0), ("-5m", 0), ("", 0)],
)
def test_karpenters_mark_on_a_pod_may_be_a_duration(mark, seconds):
    assert undisruptable_for({"karpenter.sh/do-not-disrupt": mark}) == seconds


def test_an_unreadable_sign_is_ignored_with_one_warning(caplog):
    assert [sign_of("odd", label=[(GKE_TIME, "soon")]) for _ in range(3)] == [None] * 3
    assert [record.levelname for record in caplog.records] == ["WARNING"]
