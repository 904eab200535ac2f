"""One video's way through a batch: surveyed, labelled share by share, and joined."""

from collections import deque
from itertools import islice
from pathlib import Path

from ...stream.outputs.names import is_recorded
from ...stream.seam import Canvas, track_bound
from .ids import Handover, Numbering
from .results import Record, Results
from .tasks import Done, Failure, Join, Label, Labelled, Layout, Number, Reply, Span, Survey, Task


class Video:
    """Gives out tasks, and takes their replies. Ids are handed along its shares, in order."""

    def __init__(self, source: Path, results: Results, before: Path | None) -> None:
        self.source, self.results = source, results
        self._path, self._before = str(source.absolute()), before and str(before.absolute())
        self.due = deque[Task]()
        self.running = 0
        self.frames = 0  # to be labelled, once it is surveyed
        self.kept = 0  # of those, by an earlier batch
        self.skipped = self.finished = False
        self.failure: Failure | None = None
        self._layout: Layout | None = None
        self._records: dict[Span, Record] = {}
        self._waiting: dict[Span, None] = {}  # shares that no worker has begun, in order
        self._turn = 0  # the first share whose ids are not settled
        self._handover: Handover | None = None  # to that share
        self._first_handover: Handover | None = None
        self._numbering: dict[Span, Handover] = {}  # what shares that are being numbered hand on

    @property
    def handover(self) -> Handover | None:
        """What the next file of a drive goes on from, once that is known."""
        if self._first_handover is None:
            return None
        if self.finished:
            return self.results.ledger.handover
        if self._layout and self._turn == len(self._layout.shares):
            return self._handover
        if self.failure:  # room for its ids, should a rerun label it
            return Handover(track_bound(self._first_handover.last_track, self.frames))
        return None

    def open(self) -> None:
        if self.results.look():
            self._end(skipped=True)
        else:
            self.due.append(Survey(self._path))

    def follow(self, handover: Handover) -> None:
        if self._first_handover is None:
            self._first_handover = self._handover = handover
            self._advance()

    def out_of_turn(self) -> Task | None:
        """For a worker with nothing better to do. The next two shares can wait for their turn."""
        if not self._waiting:
            return None
        *_, span = islice(self._waiting, 3)
        del self._waiting[span]
        return self._label(span, None)

    def accept(self, task: Task, reply: Reply) -> None:
        match task, reply:
            case _, Layout():
                self._begin(reply)
            case Label(span=span), Labelled() if self._layout and span in self._layout.shares:
                record = self._records[span] = Record(reply, [Path(task.out).name])
                if task.handover:
                    record.handover = _hand_over(task.handover, reply)
                self.results.keep(span, record)
            case Number(span=span), Done() if span in self._numbering:
                record = self._records[span]
                record.folders.append(Path(task.out).name)
                record.handover = self._numbering.pop(span)
                record.labelled.cpu_s += reply.cpu_s
                self.results.keep(span, record)
            case Join(), Done():
                self._finish(reply.cpu_s)
        self._advance()

    def fail(self, failure: Failure) -> None:
        self.failure = self.failure or failure
        self.due.clear()
        self._waiting.clear()

    def _begin(self, layout: Layout) -> None:
        self.frames = layout.frames
        if not self.results.take():
            self._end(skipped=True)
            return
        if self.results.ledger.whole:
            layout.shares = [Span()]
        self._layout, self._records = layout, self.results.recall(layout.shares)
        self._waiting = dict.fromkeys(span for span in layout.shares if span not in self._records)
        self.kept = sum(record.labelled.frames for record in self._records.values())

    def _advance(self) -> None:
        """Hand the ids along as far as the shares are labelled, and queue what that allows."""
        if self.failure or self.finished or not (self._layout and self._handover):
            return
        shares = self._layout.shares
        for span in shares[self._turn :]:
            if span in self._waiting:
                del self._waiting[span]
                self.due.appendleft(self._label(span, self._handover))  # others wait for it
            if not (record := self._records.get(span)):
                return
            if len(shares) > 1 and not _fits(span, record.labelled, self._handover):
                self._label_whole()
                return
            handover = record.handover or _hand_over(self._handover, record.labelled)
            if not record.handover:
                draft, head = str(self.results.shares / record.folders[0]), record.labelled.head
                self.due.append(Number(*self._share(span), draft, self._handover, head))
                self._numbering[span] = handover
            self._turn, self._handover = self._turn + 1, handover
        if not (self.running or self.due):
            folders = [name for span in shares for name in self._records[span].folders]
            parts = [str(self.results.shares / name) for name in folders]
            self.due.append(Join(parts, str(self.results.folder.absolute())))

    def _label_whole(self) -> None:
        """The video is damaged, or its packets misled: only decoding from the start is exact."""
        assert self._layout
        self.results.ledger.whole = True
        self.results.note()
        self.due.clear()
        self._layout.shares, self._waiting = [Span()], {Span(): None}
        self._records, self._numbering = {}, {}
        self._turn, self._handover = 0, self._first_handover
        self._advance()

    def _label(self, span: Span, handover: Handover | None) -> Label:
        run = self.results.run
        before = None if span.first else self._before
        recorded = is_recorded(run.settings["visualiser"]["save"])
        return Label(*self._share(span), handover, before, run if recorded else None)

    def _share(self, span: Span) -> tuple[str, str, Span, Canvas, str]:
        assert self._layout
        fingerprint, out = self.results.run.fingerprints["source"], self.results.shares / "new"
        return self._path, fingerprint, span, self._layout.canvas, str(out)

    def _finish(self, joining_s: float) -> None:
        assert self._handover
        shares, run = [record.labelled for record in self._records.values()], self.results.run
        run.frames = sum(share.frames for share in shares)
        cpu_ms = 1000 * (joining_s + sum(share.cpu_s for share in shares)) / max(run.frames, 1)
        run.timings = {"frames": run.frames, "cpu_ms": round(cpu_ms, 3), "shares": len(shares)}
        self.results.finish(self._handover, shares[0].damage)
        self._end(skipped=False)

    def _end(self, skipped: bool) -> None:
        self.finished, self.skipped = True, skipped
        if damage := self.results.ledger.damage:
            self.fail(Failure(damage, "input"))


def _hand_over(handover: Handover, labelled: Labelled) -> Handover:
    return Numbering(handover, labelled.head).hand_over(labelled.tracks, labelled.tail)


def _fits(span: Span, labelled: Labelled, handover: Handover) -> bool:
    """Whether it is sound, and its warm-up ended on the very frame that the last share did."""
    if labelled.damage or not labelled.frames:
        return False
    return not span.first or bool(
        labelled.head and labelled.head[-1].is_frame_of(handover.tail[-1])
    )
