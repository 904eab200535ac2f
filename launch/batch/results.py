"""One video's output folder: what earlier batches left in it, and what this one adds."""

import hashlib
import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import Struct

from ...stream.errors import InputError
from ...stream.outputs import names
from ...stream.outputs.files import writing
from ...stream.outputs.folder import Run, claim, write_run
from ...stream.outputs.resume import first_change, identity, read_run
from .ids import Seen
from .notes import read_note, write_note
from .tasks import Labelled, Span, to_line

LEDGER, SHARES = ".scenelabel-batch.json", ".scenelabel-shares"


class Ledger(Struct):
    identity: str  # a digest of all that the results depend on
    overwrite: str | None  # the token of the --overwrite that began them
    whole: bool = False  # shares were tried, and did not fit together
    # Once the outputs are in place:
    tail: list[Seen] = []  # for the next file of a drive
    damage: str | None = None


class Record(Struct):
    """A labelled share."""

    labelled: Labelled  # with `Number`'s part added, and its tail in final ids once they are known
    folders: list[str]  # that hold its outputs, in order
    inherited: dict[int, int] | None = None  # earlier ids, by its own


class Results:
    """`overwrite` is a token that lasts until its batch ends, so a repeat of that batch goes on."""

    def __init__(self, folder: Path, source: Path, run: Run, overwrite: str | None) -> None:
        self.folder, self._source, self.run, self._held = folder, source, run, ExitStack()
        self.shares = folder.absolute() / SHARES
        digest = hashlib.sha256(to_line(sorted(identity(run).items()))).hexdigest()[:16]
        self.ledger, self._ours = Ledger(digest, overwrite), False

    def look(self) -> bool:
        """Whether all is done. Refuses results of another kind, unless they are to be replaced."""
        folder, overwrite, self._ours = self.folder, self.ledger.overwrite, False
        if not os.path.lexists(folder / names.RUN):
            return False
        try:
            earlier, ledger = read_run(folder), read_note(folder / LEDGER, Ledger)
            if change := first_change(earlier, self.run):
                raise InputError(f"{folder} holds other results: {change}")
            if ledger and ledger.identity != self.ledger.identity:
                ledger = None
            if overwrite and not (ledger and ledger.overwrite == overwrite):
                return False
            if not earlier.complete and not ledger:
                raise InputError(f"{folder} holds an interrupted run of the label command")
            self.ledger, self._ours = ledger or self.ledger, True
            if not earlier.complete and not self.ledger.damage:
                return False
            for output in self.run.settings["visualiser"]["save"]:
                if not (folder / names.ENTRIES[output]).exists():
                    raise InputError(f"{folder} has lost its {names.ENTRIES[output]}")
        except InputError as error:
            if overwrite:
                self.ledger, self._ours = Ledger(self.ledger.identity, overwrite), False
                return False
            raise InputError(f"{error}: use --overwrite, or another folder") from error
        shutil.rmtree(self.shares, ignore_errors=True)  # after a kill at the very end
        return True

    def take(self) -> bool:
        """Keep other runs out until `release`. False if one has done the work since `look`."""
        if self.look():
            return False
        replacing = self.ledger.overwrite is not None
        self._held.enter_context(claim(self.folder, replacing, self._source, keep=self._ours))
        if not self._ours:
            shutil.rmtree(self.shares, ignore_errors=True)
            self.note()
            write_run(self.folder, self.run)
        with writing(self.shares):
            self.shares.mkdir(exist_ok=True)
        return True

    def recall(self, spans: list[Span]) -> dict[Span, Record]:
        """The shares that are labelled. What attempts left unfinished is removed."""
        records = {}
        for span in spans:
            with suppress(InputError):
                record = read_note(self._path(span), Record)
                if record and all((self.shares / name).is_dir() for name in record.folders):
                    records[span] = record
        kept = {name for record in records.values() for name in record.folders}
        for path in self.shares.iterdir():
            if path.is_dir() and path.name not in kept:
                shutil.rmtree(path, ignore_errors=True)
        return records

    def keep(self, span: Span, record: Record) -> None:
        write_note(self._path(span), record)

    def note(self) -> None:
        write_note(self.folder / LEDGER, self.ledger)

    def finish(self, tail: list[Seen], damage: str | None) -> None:
        self.ledger.tail = tail
        self.note()
        self.run.complete = damage is None
        write_run(self.folder, self.run)
        if damage:  # last, since it marks the folder as done
            self.ledger.damage = damage
            self.note()
        shutil.rmtree(self.shares, ignore_errors=True)

    def release(self) -> None:
        self._held.close()

    def _path(self, span: Span) -> Path:
        return self.shares / f"{span.first}-{span.stop or 'end'}.json"
