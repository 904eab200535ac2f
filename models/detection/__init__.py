"""What the detectors without a network share: priors, scores and their training."""
