"""Bookings: the Reservations that users write."""
