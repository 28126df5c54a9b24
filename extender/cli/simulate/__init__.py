"""`berth simulate`."""
