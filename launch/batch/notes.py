"""The small files in which a batch keeps how far it has got."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from ...stream.errors import InputError
from ...stream.outputs.files import write_whole
from .tasks import from_line, to_line

FORMAT = 1

Note = TypeVar("Note")


def write_note(path: Path, note: Any) -> None:
    write_whole(path, to_line({"format": FORMAT} | msgspec.structs.asdict(note)))


def read_note(path: Path, kind: type[Note]) -> Note | None:
    """None if there is no such file."""
    try:
        fields = from_line(path.read_bytes(), dict[str, Any])
        if (found := fields.get("format")) != FORMAT:
            raise ValueError(f"it has format {found}, and this program reads {FORMAT}")
        return msgspec.convert(fields, kind, str_keys=True)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
