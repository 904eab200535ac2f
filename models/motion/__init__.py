"""Optical flow, evidence carried along it, and tracks."""
