"""`scenelabel keys`: a CURVE key file for each role, with its secret and its peers' public keys."""

import os
import stat
import tomllib
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import zmq
from zmq.utils import z85

from ...nodes.graph import GRAPH, LAUNCHER
from ...stream.errors import InputError
from ...stream.outputs.files import writing

FORMAT = 1
ROLES = (LAUNCHER, *GRAPH)
MOST_BYTES = 1 << 14


@dataclass(frozen=True)
class Keys:
    """Each is 40 characters of Z85, as ZeroMQ takes them."""

    path: Path
    secret: bytes = field(repr=False)
    peers: dict[str, bytes] = field(repr=False)  # public keys by role

    @classmethod
    def read(cls, folder: Path, role: str) -> Self:
        """No error repeats anything that the file holds."""
        path = folder / f"{role}.key"
        try:
            table = tomllib.loads(_read_private(path).decode("utf-8-sig"))
            if table["format"] != FORMAT:
                raise InputError(f"{path} has another format: this version reads {FORMAT}")
            if table["role"] != role:
                raise InputError(f"{path} is not the {role}'s key: each file must keep its name")
            peers = {peer: _from_hex(table["peers"][peer]) for peer in _peers_of(role)}
            return cls(path, _from_hex(table["secret"]), peers)
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(f"{path} is damaged, or is not from `scenelabel keys`") from None


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="where to write a key file for each role")


def run(arguments: Namespace) -> None:
    make_keys(Path(arguments.folder))
    print(
        f"Wrote {len(ROLES)} secret files in {arguments.folder}. Give each host only its own:\n"
        f"  {LAUNCHER}.key  where you run label, bench or demo\n"
        "  NAME.key      where you run `scenelabel node NAME`\n"
        'At the top of the preset file, keys = "FOLDER" names their folder.'
    )


def make_keys(folder: Path) -> None:
    for role in ROLES:
        if os.path.lexists(path := folder / f"{role}.key"):
            raise InputError(f"{path} exists, and keys are never replaced: choose another folder")
    pairs = {role: [z85.decode(key).hex() for key in zmq.curve_keypair()] for role in ROLES}
    with writing(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for role, (_, secret) in pairs.items():
            lines = [f"format = {FORMAT}", f'role = "{role}"', f'secret = "{secret}"', "[peers]"]
            lines += [f'{peer} = "{pairs[peer][0]}"' for peer in _peers_of(role)]
            descriptor = os.open(
                folder / f"{role}.key", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600
            )
            with os.fdopen(descriptor, "w") as file:
                print("# A scenelabel key. Keep it secret.", *lines, sep="\n", file=file)


def _peers_of(role: str) -> tuple[str, ...]:
    return tuple(GRAPH) if role == LAUNCHER else (LAUNCHER,)


def _read_private(path: Path) -> bytes:
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode):
            raise InputError(f"{path} is not a file")
        if mode & 0o077:
            raise InputError(f"other users have access to the key {path}: chmod 600 it")
        with path.open("rb") as file:
            return file.read(MOST_BYTES)
    except FileNotFoundError as error:
        raise InputError(f"no key {path}: copy it from where `scenelabel keys` wrote it") from error
    except OSError as error:
        raise InputError(f"cannot read the key {path}: {error.strerror}") from error


def _from_hex(text: str) -> bytes:
    if len(key := bytes.fromhex(text)) != 32:
        raise ValueError
    return z85.encode(key)
