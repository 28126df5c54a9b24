"""Berth's writes to the API server."""
