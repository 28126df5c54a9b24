"""`berth reserve` and `berth free`."""
