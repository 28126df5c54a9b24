"""Whom to evict, and what they are told."""
