"""`berth timeline`."""
