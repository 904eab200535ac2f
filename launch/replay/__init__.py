"""`scenelabel replay`, and making its recordings."""
