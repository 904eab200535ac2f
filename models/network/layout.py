"""Facts about the networks that training and inference share. It imports nothing."""

BASE = "facebook/dinov2-small"  # what the teacher is built on

# Detection maps have a cell for each STRIDE x STRIDE pixels: a logit for each thing class, then
# the step to the box's centre in widths and heights, then log(width, height / PRIOR_SIDE).
STRIDE = 8
PRIOR_SIDE = 32
