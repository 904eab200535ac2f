"""The algorithms, their training and the bundled weights: arrays in, arrays out."""
