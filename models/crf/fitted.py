"""Named sets of weights, as training leaves them in a model."""

from pathlib import Path
from typing import Literal

import msgspec

from ...stream.errors import InputError
from .labelling import Weights

FILE = "crf.json"


class _Stored(msgspec.Struct, frozen=True):
    format: Literal[1]
    weights: dict[str, Weights]


def save_fitted(path: Path, weights: dict[str, Weights]) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(_Stored(1, weights))) + b"\n")


def load_fitted(path: Path, name: str) -> Weights:
    try:
        weights = msgspec.json.decode(path.read_bytes(), type=_Stored).weights
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path} is not a usable set of CRF weights: {error}") from error
    if name not in weights:
        raise InputError(f"{path} has no weights {name!r}")
    return weights[name]
