from pathlib import Path

import pytest
import yaml

from extender.kube.manifests.expand import read_object
from extender.sandbox.objects import cron

TEMPLATE = cron("c", "")["spec"]["template"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"schedule": "0 0 14 * * TUE"}, "must have 5 fields, not 6"),
        ({"schedule": "0 25 * * *"}, "spec.schedule: '0 25 * * *' has a bad hour field"),
        ({"schedule": "0 0 * 13 *"}, "bad month field"),
        ({"schedule": "0 0 30 2 *"}, "never fires"),
        ({"schedule": "* * */20 * 1L"}, "never fires"),
        ({"schedule": "CRON_TZ=UTC 0 0 * * *"}, "give that in timeZone"),
        ({"schedule": "1," * 10**6}, "limit of 200 characters"),
        ({"schedule": "*/30 9 * * *"}, "would overlap: each lasts 1h, and some start only 30m apart"),
        ({"schedule": "0 1,23 * * MON,TUE", "template": TEMPLATE | {"duration": "3h"}}, "only 2h apart"),
        ({"schedule": "0 0 1,29 2,3 *", "template": TEMPLATE | {"duration": "2d"}}, "only 1d apart"),
        ({"timeZone": "berlin"}, "spec.timeZone: 'berlin' is not a time zone; did you mean 'Europe/Berlin'?"),
        ({"timeZone": "Europe"}, "is not a time zone"),
        ({"timezone": "UTC"}, "did you mean 'timeZone'?"),
        ({"ahead": 61}, "from 1 to 60"),
        ({"until": "2027-07-01"}, "spec.until"),
        ({"template": TEMPLATE | {"start": "2027-07-01T00:00:00Z"}}, "spec.template.start: it must be left out"),
        ({"template": TEMPLATE | {"duration": None}}, "spec.template.duration: it is required"),
        ({"template": TEMPLATE | {"slots": []}}, "spec.template.slots: there must be at least one"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_one_says_why(spec, words):
    manifest = cron("c", "@daily")
    manifest["spec"] |= spec
    read = read_object(manifest)
    assert words in read.error
    assert read.spec is None


@pytest.mark.parametrize(("schedule", "duration"), [("@daily", "24h"), ("0 1,23 * * MON", "3h"), ("0 0 29 2 *", "9d")])
def test_runs_may_touch(schedule, duration):
    assert not read_object(cron("c", schedule, duration=duration)).error


def test_the_template_takes_what_a_reservation_does():
    def bare(schema):
        if not isinstance(schema, dict):
            return schema
        return {key: bare(value) for key, value in schema.items() if key != "description"}

    def spec_of(plural):
        crd = yaml.safe_load((Path(__file__).parents[3] / f"manifests/crds/{plural}.yaml").read_text())
        return bare(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"])

    template = spec_of("cronreservations")["template"]["properties"]
    assert template | {"start": None} == spec_of("reservations") | {"start": None}
