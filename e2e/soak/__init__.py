"""A seeded soak test: every kind of load and every kind of fault at once, on the real control plane."""
