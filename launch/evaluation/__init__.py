"""`scenelabel eval`, and its HTML report."""
