import pytest

from extender.model.errors import InputError
from extender.model.resources import LARGEST, is_accelerator, parse_resources


@pytest.mark.parametrize(
    ("name", "quantity", "amount"),
    [
        ("memory", "1E", 10**18),
        ("memory", "1E3", 1000),
        ("memory", "1500m", 2),
        ("memory", "1.5Gi", 3 << 29),
        ("memory", "9007199254740993", 2**53 + 1),
        ("memory", "9e99", LARGEST),
        ("cpu", "0.1", 100),
        ("cpu", "100u", 1),
        ("cpu", ".5", 500),
        ("cpu", 2, 2000),
    ],
)
def test_quantities_are_exact_and_round_up(name, quantity, amount):
    assert parse_resources({name: quantity}) == ((name, amount),)


@pytest.mark.parametrize("quantity", ["", "8GB", "1K", "-1", "1e", "1,5", "NaN", "1e99999"])
def test_a_bad_quantity_is_named(quantity):
    with pytest.raises(InputError, match=repr(quantity)):
        parse_resources({"memory": quantity})


def test_accelerators_are_told_from_other_resources():
    accelerators = ["nvidia.com/gpu", "amd.com/gpu", "google.com/tpu", "nvidia.com/mig-1g.5gb", "habana.ai/gaudi"]
    others = ["cpu", "hugepages-2Mi", "vpc.amazonaws.com/efa", "example.com/input", "kubernetes.io/batch-cpu"]
    assert list(filter(is_accelerator, accelerators + others)) == accelerators
