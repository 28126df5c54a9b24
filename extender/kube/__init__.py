"""Kubernetes objects as model values, watches as events, and API writes."""
