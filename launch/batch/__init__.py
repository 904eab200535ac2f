"""`scenelabel batch`: many videos, cut into shares for workers here or on a Ray cluster."""
