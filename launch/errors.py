"""The error of a run whose input was fine."""


class RunError(RuntimeError):
    """A node failed or died. The text names it and the cause; a note holds its traceback."""
