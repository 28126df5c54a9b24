"""Manifests that come from files, and that no API server has seen."""
