"""Holds: the Reservations that end starvation."""
