"""`berth demo`, and its scenes."""
