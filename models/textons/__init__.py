"""TextonBoost: a per-pixel classifier with no neural network."""
