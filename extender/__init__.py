"""Berth. Its interface is the `berth` command and the Kubernetes API; these modules are internal."""
