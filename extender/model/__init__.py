"""Plain values, and the parsers for those that users type."""
