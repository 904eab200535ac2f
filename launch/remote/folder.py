"""The output folder of a visualiser on another host. Its station does the work."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from ...stream.outputs.folder import Run
from ...stream.seam import Seam
from ..destination import Folder
from .line import run_errand
from .places import LinkError, Place
from .protocol import THIS_RUN, Check, Claim, Reopen, Write


class FarFolder(Folder):
    def __init__(self, path: Path, place: Place) -> None:
        super().__init__(path)
        self._place, self._there = place, str(path)
        self._worker = ThreadPoolExecutor(1)
        self._last: tuple[Write, Future[object]] | None = None

    def __str__(self) -> str:
        return f"{self._place.endpoint.host}:{self._there}"

    @property
    def in_full(self) -> str:
        return str(self)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._worker.shutdown()
        if self._last and failure is None:  # or else that is the cause to tell
            errand, writing = self._last
            try:
                writing.result()
            except LinkError:  # a moment's outage must not leave a whole run marked incomplete
                run_errand(self._place, errand)

    def refuse_early(self, overwrite: bool, resumable: bool = False) -> None:
        run_errand(self._place, Check(str(self.path), overwrite, resumable))

    def reopen(self, outputs: tuple[str, ...], source: str) -> tuple[Run | None, Seam | None]:
        found = run_errand(self._place, Reopen(str(self.path), outputs, _whole(source)))
        return found.earlier, found.seam

    def claim(self, overwrite: bool, source: str, reopened: bool) -> None:
        errand = Claim(THIS_RUN, str(self.path), _whole(source), overwrite, reopened)
        self._there = run_errand(self._place, errand).path

    def write(self, run: Run) -> None:
        """No frame waits for this. Only the last must arrive, as each replaces the one before."""
        if self._last:
            self._last[1].cancel()
        errand = Write(THIS_RUN, str(self.path), run)
        self._last = errand, self._worker.submit(run_errand, self._place, errand, patience=0)


def _whole(source: str) -> str:
    """The station may see the same disk, and then must not replace the source."""
    return str(Path(source).absolute())
