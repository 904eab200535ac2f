"""A sliding-window detector on histograms of oriented gradients."""
