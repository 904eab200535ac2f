"""`scenelabel train`."""
