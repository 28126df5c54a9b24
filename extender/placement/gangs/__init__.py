"""Gang plans: the Reservations by which a gang starts whole."""
