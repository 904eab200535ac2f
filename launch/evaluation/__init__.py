"""The HTML report of `scenelabel eval`."""
