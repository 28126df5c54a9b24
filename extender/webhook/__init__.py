"""The extender verbs, health and metrics."""
