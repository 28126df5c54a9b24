"""The filters, one to a file. `stack.py` has their order."""
