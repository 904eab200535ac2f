"""Labelled data and accuracy measures."""
