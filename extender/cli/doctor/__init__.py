"""`berth doctor`, and its checks."""
