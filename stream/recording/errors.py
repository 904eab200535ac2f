"""How a bad recording is refused."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from ..errors import InputError


class MalformedError(Exception):
    """Its text says what is wrong with the recording."""


class EmptyError(InputError):
    """The run ended before its recording held a frame."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise MalformedError(otherwise)


@contextmanager
def reading(path: object) -> Iterator[None]:
    try:
        yield
    except (MalformedError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {printable(error)}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def printable(text: object) -> str:
    """A stranger's words, made short and harmless to a terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(text)[:200])
