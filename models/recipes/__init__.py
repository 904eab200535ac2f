"""From data to a model folder, part by part."""
