"""How each event changes the state. Only `State.apply` calls into this."""
