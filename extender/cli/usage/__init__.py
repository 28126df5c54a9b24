"""`berth usage`."""
