"""Free capacity over time."""
