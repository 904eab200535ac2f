"""What an interrupted run left, and where the next takes over."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ..errors import InputError
from ..recording.errors import EmptyError
from ..seam import WARM_UP, Seam, track_bound
from . import names
from .folder import Run, is_ours

SAMPLES, SAMPLE_BYTES = 16, 1 << 14


def read_run(folder: Path) -> Run:
    path = folder / names.RUN
    try:
        run = msgspec.json.decode(path.read_bytes(), type=Run)
    except OSError as error:
        raise InputError(f"cannot resume from {path}: {error.strerror}") from error
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"cannot resume from {path}: {error}") from error
    if run.format != 1:
        raise InputError(f"{path} has format {run.format}, and this program reads 1")
    return run


def find_seam(folder: Path, earlier: Run, outputs: tuple[str, ...]) -> Seam:
    """After the last frame that every output holds whole."""
    kept = min(_frames_in(folder / names.ENTRIES[output]) for output in outputs)
    unseen = kept - earlier.frames + WARM_UP if kept > earlier.frames else 0
    # A rerun could not repeat a warm-up, since a recording holds only the messages that counted.
    warm_up = 0 if names.is_recorded(outputs) else min(kept, WARM_UP)
    return Seam(track_bound(earlier.last_track, unseen), kept, warm_up)


def refuse_changes(folder: Path, earlier: Run, now: Run) -> None:
    """Results of two kinds must not end up in one folder."""
    if change := first_change(earlier, now):
        raise InputError(f"cannot resume {folder}: {change}")


def first_change(earlier: Run, now: Run) -> str | None:
    before, after = identity(earlier), identity(now)
    for key in [*after, *before]:
        if before.get(key) != after.get(key):
            change = f"{key} was {before.get(key)}, and is now {after.get(key)}"
            digest = key in now.fingerprints | earlier.fingerprints
            return f"it is from another {key}" if digest else change
    return None


def fingerprint(path: Path) -> str:
    """A digest of a file or a folder's files: every size, and samples of the content.

    It survives a move or a copy, and is quick for any length.
    """
    digest, files = hashlib.sha256(), [path]
    if path.is_dir():
        files = sorted(one for one in path.iterdir() if one.is_file() and one.name[0] != ".")
        files = [one for one in files if one.name not in names.FILES]  # results may lie beside
        digest.update(b"/".join(os.fsencode(one.name) for one in files))
    digest.update(str([one.stat().st_size for one in files]).encode())
    for one in files[:: len(files) // SAMPLES + 1]:
        if os.access(one, os.R_OK):
            with one.open("rb") as file:
                for sample in range(SAMPLES):
                    file.seek(one.stat().st_size * sample // SAMPLES)
                    digest.update(file.read(SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def identity(run: Run) -> dict[str, Any]:
    """All that the results depend on."""
    settings = msgspec.json.decode(msgspec.json.encode(run.settings, enc_hook=str))
    flat: dict[str, Any] = run.fingerprints | {"version": run.version}
    for name, value in settings.items() if isinstance(settings, dict) else ():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": setting for key, setting in value.items()}
        elif name != "preset":  # only a name for the settings
            flat[name] = value
    return flat


def _frames_in(path: Path) -> int:
    if not path.exists():
        return 0
    if path.name == names.OVERLAY:
        from .overlay import whole_packets

        return sum(1 for _ in whole_packets(path))
    if path.name == names.RECORDING:
        from ..recording.reader import Recording

        with suppress(EmptyError), Recording(path) as recording:
            return recording.frames
        return 0
    if path.name == names.OBJECTS:
        with path.open("rb") as file:
            return sum(line.endswith(b"\n") for line in file)
    return sum(map(is_ours, path.glob("*.png")))
