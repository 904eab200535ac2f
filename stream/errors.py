"""The errors that users can mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A bad file, folder or setting. Its text is the one line that the user sees."""


class DiskError(RuntimeError):
    """The disk is full or failing. The input was fine, but starting again would not help."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around imports that only an optional part of the package brings."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: install scenelabel's {extra} extra") from error
