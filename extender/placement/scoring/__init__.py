"""The ranking keys, one to a file. `rank.py` has their order."""
