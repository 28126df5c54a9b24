"""Quantities, and sets of them. CPU counts in thousandths and everything else in whole units."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

from extender.model.errors import InputError, quoted

Resources = tuple[tuple[str, int], ...]
"""Amounts by resource name: sorted, with no zeros, so that equal sets are equal keys."""

CPU = "cpu"
MEMORY = "memory"
DISK = "ephemeral-storage"
PODS = "pods"
GPU = "nvidia.com/gpu"

LARGEST = 2**60
"""Amounts stop here, a little above 1E, so that they can be added in 64 bits."""

_QUANTITY = re.compile(r"([+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40}))(?:[eE]([+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE])?)")
_SCALES = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{suffix}i": Fraction(1024) ** power for power, suffix in enumerate("KMGTPE", start=1)},
}
_ACCELERATOR = re.compile(
    r".+/(.*[-.])?(v?gpu|tpu|npu)([-.].*)?|nvidia\.com/mig-.+|gpu\.intel\.com/(i915|xe)"
    r"|aws\.amazon\.com/neuron.*|habana\.ai/gaudi|huawei\.com/Ascend.+"
)


@lru_cache(maxsize=4096)
def thousandths(quantity: str) -> int:
    """A Kubernetes quantity in thousandths, exactly, rounded up."""
    match = _QUANTITY.fullmatch(quantity.strip())
    if not match:
        raise InputError(f"{quoted(quantity)} is not a quantity; write it like 8, 500m or 256Gi")
    number, exponent, suffix = match.groups()
    value = Fraction(number) * (Fraction(10) ** int(exponent) if exponent else _SCALES[suffix or ""])
    if value < 0:
        raise InputError(f"{quoted(quantity)} is negative")
    return math.ceil(value * 1000)


def from_thousandths(amounts: Mapping[str, int]) -> Resources:
    """Round to the units that kube-scheduler counts in. It rounds after adding, so callers must too."""
    return resources({name: amount if name == CPU else -(-amount // 1000) for name, amount in amounts.items()})


def resources(amounts: Mapping[str, int]) -> Resources:
    return tuple(sorted((name, min(amount, LARGEST)) for name, amount in amounts.items() if amount > 0))


def parse_resources(quantities: Mapping[str, str | float]) -> Resources:
    return from_thousandths({name: thousandths(str(quantity)) for name, quantity in quantities.items()})


@lru_cache(maxsize=1024)
def is_accelerator(name: str) -> bool:
    return _ACCELERATOR.fullmatch(name) is not None


def has_accelerator(amounts: Resources) -> bool:
    return any(is_accelerator(name) for name, _ in amounts)


def format_resources(amounts: Resources) -> dict[str, str]:
    return {name: _format(name, amount) for name, amount in amounts}


def _format(name: str, amount: int) -> str:
    if name == CPU:
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    for suffix, bits in (("Gi", 30), ("Mi", 20)):
        if amount and amount % (1 << bits) == 0:
            return f"{amount >> bits}{suffix}"
    return str(amount)
