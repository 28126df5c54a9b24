"""Seeded random histories on the simulator, with faults. Start reading at history.py."""
