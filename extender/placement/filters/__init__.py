"""The filters, by subject."""
