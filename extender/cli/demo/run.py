"""`berth demo`."""

from extender.cli.sandbox import new_sandbox
from extender.cli.terminal import err, say


def run_demo() -> None:
    with new_sandbox() as box:
        from extender.cli.demo.show import show  # needs the sandbox extra

        with err.status("Starting etcd, the API server, the controllers and two kube-schedulers"):
            box.start_all()
        show(box.api)
    say("\nNext: `berth sandbox` starts the same control plane and leaves it to you.")
