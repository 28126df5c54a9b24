"""Read-only facts that are derived from the state."""
