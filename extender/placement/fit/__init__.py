"""Fitting many pods or slots onto many nodes."""
