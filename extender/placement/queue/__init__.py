"""Who is served next, who is woken and who is nominated."""
