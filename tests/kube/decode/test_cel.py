import pytest

from extender.kube.decode.cel import required_of_a_device

DRIVER = "device.driver == 'd'"
TYPE = 'device.attributes["d"].type == "gpu"'


@pytest.mark.parametrize(
    "expression",
    [
        pytest.param(f"{DRIVER} && {TYPE}", id="plain"),
        pytest.param(f"// whole GPUs\n{TYPE}  // not slices\n&& {DRIVER}", id="with comments"),
        pytest.param(f"{DRIVER} && device.attributes['d'].name.matches('a\\\\.(') && {TYPE}", id="beside a pattern"),
    ],
)
def test_comparisons_that_must_hold_are_read(expression):
    assert required_of_a_device([expression]) == ("d", [("d/type", "gpu")])


@pytest.mark.parametrize(
    "expression",
    [
        pytest.param(f"true || false && {DRIVER}", id="an alternative"),
        pytest.param(f"(true && {DRIVER} && true) == false", id="in brackets"),
        pytest.param(f"true // && {DRIVER}", id="in a comment"),
        pytest.param(f'device.driver != "a && {DRIVER} && b"', id="in a string"),
        pytest.param(f'device.driver != "a\\" && {DRIVER} && \\"b"', id="between escaped quotes"),
        pytest.param("device.driver == '\\x64'", id="with an escape"),
        pytest.param(DRIVER + " && true" * 1300, id="past Kubernetes' limit"),
    ],
)
def test_a_comparison_that_need_not_hold_is_not_read(expression):
    assert required_of_a_device([expression]) == ("", [])
