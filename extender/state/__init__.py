"""All mutable state, changed only by applying an event."""
