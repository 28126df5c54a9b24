"""The scenes of `berth demo`."""
