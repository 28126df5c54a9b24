import json

import pytest

from extender.kube.signs import SIGNS
from extender.kube.sources import NODES
from extender.model.maintenance import Mode, Sign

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
    assert sign_of(**{row.place: [(key, row.value or "1800000000")]}) == Sign(
        row.mode, 1800000000 if row.start else None
    )


def test_a_sign_needs_its_value():
    assert sign_of(condition=[("VMEventScheduled", "False")]) is None


def test_the_worst_sign_counts():
    assert sign_of(label=[(GKE_TIME, "99")], taint=[("medik8s.io/drain", "")]) == Sign(Mode.DRAINING)


def test_an_unreadable_sign_is_ignored_with_one_warning(caplog):
    assert [sign_of("odd", label=[(GKE_TIME, "soon")]) for _ in range(3)] == [None] * 3
    assert [record.levelname for record in caplog.records] == ["WARNING"]
