"""Nodes on other hosts."""
