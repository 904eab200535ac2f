"""A station's slow jobs on its own disk: finding sources, and keeping output folders."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from ...nodes.job import Clip
from ...stream.errors import InputError
from ...stream.outputs.folder import claim, write_run
from ...stream.outputs.resume import fingerprint
from ..destination import Folder, refuse_early
from .offer import Offer
from .protocol import Check, Claim, Done, Errand, Find, Found, Message, Reopen, Reopened, Write


class Errands:
    def __init__(self, offer: Offer) -> None:
        self._offer = offer
        self._owners: dict[Path, str] = {}  # the run that last claimed each folder

    def run(self, errand: Errand) -> Message:
        match errand:
            case Find(source, live):
                return self._find(source, live)
            case Check(out, overwrite, resumable):
                refuse_early(self._offer.folder(out), overwrite, resumable)
            case Reopen(out, outputs, source):
                with Folder(self._offer.folder(out)) as folder:
                    return Reopened(*folder.reopen(outputs, source))
            case Claim(run, out, source, overwrite, keep):
                with claim(self._offer.folder(out), overwrite, source, keep) as path:
                    self._owners[path] = run
                return Found(str(path))
            case Write(run, out, record):
                write_run(self._owned(out, run), record)
        return Done()

    def hold(self, out: str, run: str) -> AbstractContextManager[Path]:
        """Keep other runs out of a claimed folder for an epoch."""
        return claim(self._owned(out, run), keep=True)

    def _find(self, source: str, live: bool) -> Found:
        clip = Clip(self._offer.source(source))
        if clip.live and not live:  # such as a camera that udev has named
            raise InputError(f"{clip.title} is a live source there: add --live")
        path = Path(clip.path)
        if not clip.live and os.access(path, os.R_OK) and (path.is_file() or path.is_dir()):
            return Found(clip.path, fingerprint(path))
        return Found(source)  # not what it stands for, which may hold a password

    def _owned(self, out: str, run: str) -> Path:
        """A run that was cut off must not come back into the results of a later one."""
        folder = self._offer.folder(out)
        if self._owners.setdefault(folder, run) != run:
            raise InputError(f"another run has since taken {folder}")
        return folder
