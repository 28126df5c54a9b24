"""The arguments of `berth demo`."""


def demo() -> None:
    """Run the same workloads under the stock scheduler and under Berth, on a real control plane.

    Example: berth demo
    """
    from extender.cli.demo.run import run_demo

    run_demo()
