"""Class-specific Hough forests and their top-down segmentations."""
