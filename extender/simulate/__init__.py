"""Trace readers, and a virtual clock around the same `place` and `plan` that a cluster gets."""
