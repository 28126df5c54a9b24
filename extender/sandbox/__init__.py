"""A real control plane on loopback, with a stand-in for the kubelet."""
