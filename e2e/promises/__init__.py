"""Our two promises: what a release stored still works, and what it offered is still there."""
