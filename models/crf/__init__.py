"""The conditional random field: its energy and its solver."""
