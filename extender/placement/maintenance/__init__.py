"""Maintenance windows and their rolling drains."""
