"""A short soak. `make soak` runs the long one."""

from e2e.soak.run import Course, soak


def test_a_short_soak_with_every_kind_of_fault():
    course = Course(storms=1, faults=17, outages=5, storm_seconds=25, lull_seconds=15, depth=100, longest_run=8, kept=5)
    violations, figures = soak(1, course)
    assert violations == []
    assert figures["namespaces with usage judged"] > 1
    assert figures["kinds of fault"] == 17
    assert figures["bindings under a limit"] > 10
