"""Berth's promises, checked on the API server's history alone. Nothing here imports the product."""
