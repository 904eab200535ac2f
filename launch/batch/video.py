"""One video's way through a batch: surveyed, labelled share by share, and joined."""

from collections import deque
from itertools import groupby
from pathlib import Path

from ...stream.outputs.names import is_recorded
from ...stream.seam import Canvas
from .ids import Lot, Seen, continued
from .results import Record, Results
from .tasks import Done, Failure, Join, Label, Labelled, Layout, Number, Reply, Span, Survey, Task


class Video:
    """Gives out tasks, and takes their replies. Ids are handed on from share to share."""

    def __init__(
        self, source: Path, results: Results, place: int | None, before: Path | None
    ) -> None:
        """`place` is its own in a drive, and `before` the file that it follows."""
        self.source, self.results, self._place = source, results, place
        self._path, self._before = str(source.absolute()), before and str(before.absolute())
        self.running = 0
        self.frames = 0  # to be labelled, once it is surveyed
        self.kept = 0  # of those, by an earlier batch
        self.skipped = self.finished = False
        self.failure: Failure | None = None
        self._due = deque[Task]()
        self._layout: Layout | None = None
        self._records: dict[Span, Record] = {}
        self._waiting: set[Span] = set()  # shares that no worker has begun
        self._numbering: set[Span] = set()
        self._earlier: list[Seen] | None = None if before else []  # the tail of that file
        self._tail: list[Seen] | None = None

    @property
    def tail(self) -> list[Seen] | None:
        """What the next file of a drive goes on from, once that is known."""
        if self.finished:
            return self.results.ledger.tail
        return [] if self.failure and self._tail is None else self._tail

    def open(self) -> None:
        if self.results.look():
            self._end(skipped=True)
        else:
            self._due.append(Survey(self._path))

    def follow(self, earlier: list[Seen]) -> None:
        self._earlier = earlier
        self._advance()

    def in_turn(self) -> Task | None:
        return self._due.popleft() if self._due else None

    def out_of_turn(self) -> Task | None:
        """For a worker with nothing better to do: the later part of the longest stretch that is
        waiting. The worker before keeps a share less, so that it is free when the two meet.
        """
        if not (self._layout and self._waiting):
            return None
        stretches = groupby(self._layout.shares, self._waiting.__contains__)
        longest = max((list(spans) for waiting, spans in stretches if waiting), key=len)
        task = self._label(longest[max(len(longest) // 2 - 1, 0)], None)
        self._advance()
        return task

    def accept(self, task: Task, reply: Reply) -> None:
        match task, reply:
            case _, Layout():
                self._begin(reply)
            case Label(span=span), Labelled() if self._layout and span in self._layout.shares:
                self._records[span] = Record(reply, [Path(task.out).name])
                self._keep(span, task.earlier)
            case Number(span=span), Done() if span in self._numbering:
                labelled = self._records[span].labelled
                labelled.drafted, labelled.cpu_s = False, labelled.cpu_s + reply.cpu_s
                labelled.last_track = max(labelled.last_track, reply.last_track)
                self._records[span].folders.insert(0, Path(task.out).name)
                self._keep(span, None)
            case Join(), Done():
                self._finish(reply.cpu_s)
        self._advance()

    def fail(self, failure: Failure) -> None:
        self.failure = self.failure or failure
        self._due.clear()
        self._waiting.clear()

    def _begin(self, layout: Layout) -> None:
        self.frames = layout.frames
        if not self.results.take():
            self._end(skipped=True)
            return
        if self.results.ledger.whole:
            layout.shares = [Span()]
        self._layout, self._records = layout, self.results.recall(layout.shares)
        self._waiting = set(layout.shares) - self._records.keys()
        self.kept = sum(record.labelled.frames for record in self._records.values())

    def _advance(self) -> None:
        """Hand the ids along wherever shares are labelled, and queue what that allows."""
        if self.failure or self.finished or not self._layout:
            return
        shares, previous, earlier = self._layout.shares, None, self._earlier
        for span in shares:
            if span in self._waiting and (previous or not span.first):
                self._due.appendleft(self._label(span, earlier))
            if record := self._records.get(span):
                if len(shares) > 1 and not _fits(record, previous):
                    self._label_whole()
                    return
                if record.inherited is None and earlier is not None:
                    self._keep(span, earlier)
            previous, earlier = record, _final_tail(record) if record else None
        if len(self._records) == len(shares):  # so they fit, and will not be labelled again
            self._tail = earlier
        if not self._waiting:  # short tasks come last, to even out the workers' ends
            self._queue_endings(shares)

    def _queue_endings(self, shares: list[Span]) -> None:
        drafts = {span: record for span, record in self._records.items() if record.labelled.drafted}
        for span, record in drafts.items():
            if record.inherited is not None and span not in self._numbering:
                draft = str(self.results.shares / record.folders[0])
                self._due.append(Number(*self._share(span), draft, record.inherited))
                self._numbering.add(span)
        if not (drafts or self.running or self._due) and self._tail is not None:
            folders = [name for span in shares for name in self._records[span].folders]
            parts = [str(self.results.shares / name) for name in folders]
            self._due.append(Join(parts, str(self.results.folder.absolute())))

    def _keep(self, span: Span, earlier: list[Seen] | None) -> None:
        """Note a share's record, and first what it inherits from these frames."""
        record = self._records[span]
        if earlier is not None:
            inherited = record.inherited = continued(earlier, record.labelled.head)
            for seen in record.labelled.tail:
                seen.tracks = [inherited.get(track, track) for track in seen.tracks]
        self.results.keep(span, record)

    def _label_whole(self) -> None:
        """The video is damaged, or its packets misled: only decoding from the start is exact."""
        assert self._layout
        self.results.ledger.whole = True
        self.results.note()
        self._due.clear()
        self._layout.shares, self._waiting = [Span()], {Span()}
        self._records, self._numbering = {}, set()
        self._advance()

    def _label(self, span: Span, earlier: list[Seen] | None) -> Label:
        assert self._layout
        self._waiting.remove(span)
        run, shares = self.results.run, self._layout.shares
        lot = Lot(shares.index(span), len(shares), self._place)
        before = None if span.first else self._before
        recorded = is_recorded(run.settings["visualiser"]["save"])
        return Label(*self._share(span), lot, earlier, before, run if recorded else None)

    def _share(self, span: Span) -> tuple[str, str, Span, Canvas, str]:
        assert self._layout
        fingerprint, out = self.results.run.fingerprints["source"], self.results.shares / "new"
        return self._path, fingerprint, span, self._layout.canvas, str(out)

    def _finish(self, joining_s: float) -> None:
        assert self._tail is not None
        shares, run = [record.labelled for record in self._records.values()], self.results.run
        run.frames = sum(share.frames for share in shares)
        run.last_track = max(share.last_track for share in shares)
        cpu_ms = 1000 * (joining_s + sum(share.cpu_s for share in shares)) / max(run.frames, 1)
        run.timings = {"frames": run.frames, "cpu_ms": round(cpu_ms, 3), "shares": len(shares)}
        self.results.finish(self._tail, shares[0].damage)
        self._end(skipped=False)

    def _end(self, skipped: bool) -> None:
        self.finished, self.skipped = True, skipped
        if damage := self.results.ledger.damage:
            self.fail(Failure(damage, "input"))


def _final_tail(record: Record) -> list[Seen] | None:
    """None while it shows a track that may yet take an earlier id."""
    head, tail = record.labelled.head, record.labelled.tail
    if record.inherited is None:
        met = {track for seen in head for track in seen.tracks}
        return None if any(met.intersection(seen.tracks) for seen in tail) else tail
    return tail


def _fits(record: Record, previous: Record | None) -> bool:
    """Whether it is sound, and its warm-up ended on the very frame that the last share did."""
    head = record.labelled.head
    if record.labelled.damage or not record.labelled.frames:
        return False
    return not previous or bool(head and head[-1].is_frame_of(previous.labelled.tail[-1]))
