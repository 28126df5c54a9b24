"""`berth demo`."""

from extender.cli.sandbox import new_sandbox
from extender.cli.terminal import err, say


def demo() -> None:
    """Run the same workloads under the stock scheduler and under Berth, on a real control plane.

    Example: berth demo
    """
    with new_sandbox() as box:
        from extender.cli.demo.show import show  # needs the sandbox extra

        with err.status("Starting etcd, the API server, the controllers and two kube-schedulers"):
            box.start_all()
        show(box.api)
    say("\nNext: `berth sandbox` starts the same control plane and leaves it to you.")
