"""The wiring of `berth serve`."""
