"""The arguments of `berth ungate`."""

from extender.cli.options import Kubeconfig, KubeContext


def ungate(kubeconfig: Kubeconfig = None, context: KubeContext = None) -> None:
    """Lift Berth's scheduling gate from every pod. Helm runs it when the gate is turned off or Berth is removed.

    Example: berth ungate
    """
    from extender.cli.cluster import with_client
    from extender.cli.ungate import ungate_all

    with_client(kubeconfig, context, ungate_all)
