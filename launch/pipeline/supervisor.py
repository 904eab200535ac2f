"""Runs a plan on a clip, as one process for each node."""

import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

from ...nodes.graph import LAUNCHER, PUBLISHERS
from ...nodes.job import Clip
from ...nodes.usage import own_usage
from ...stream.control import Parcel, Waiting
from ...stream.parcels import Join, topic
from ...stream.seam import Seam, track_bound
from ..errors import RunError
from ..plan import Plan
from ..remote.places import LinkError
from . import uptake
from .crew import FILE_PACE, LIVE_PACE
from .epoch import Epoch
from .timings import Mark, Timings

FRUITLESS_RESTARTS = 3  # in a row, after which a fault is taken to be lasting
REDIAL_SECONDS = 0.5  # between attempts to reach a lost node


class Pipeline:
    """Entering starts the nodes and waits until all are ready. Leaving ends them.

    Iterating admits the frames and yields, for each in order, what `listens` names. A live run
    goes on after a node's fault, with new processes. With a `seam`, a file run starts midway.

    `before_outputs` is called once the source, the settings and the models have proved good, and
    before the visualiser opens a file.
    """

    def __init__(
        self,
        plan: Plan,
        clip: Clip,
        listens: tuple[str, ...] = (),
        before_outputs: Callable[[], object] | None = None,
        seam: Seam | None = None,
    ) -> None:
        self.live = clip.live
        self._plan, self._clip, self._seam = plan, clip, seam
        taken = uptake.LISTENS if self.live else ()
        self._listens = tuple(dict.fromkeys(("written", *taken, *listens)))
        self._before_outputs = before_outputs
        self._pace = LIVE_PACE if self.live else FILE_PACE
        self._epoch: Epoch | None = None
        self._stopping, self._uptake = False, uptake.Uptake(clip)
        self.settings: dict[str, dict[str, Any]] = {node: {} for node in plan.choices}  # in full
        self.frames: int | None = None  # how many to expect
        self.labelled = (seam and seam.kept) or 0
        self.last_track = seam.last_track if seam else 0
        self.restarts = 0
        self.complete = False
        self.timings = Timings(time.monotonic(), *self._pace)

    def __enter__(self) -> Self:
        try:
            self._start(self._before_outputs)
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        fruitless = 0
        while True:
            before = self.labelled
            try:
                yield from self._results(self._epoch or self._start())
                return
            except LinkError as error:
                if not self.live or not self.labelled:
                    raise
                if self._epoch:
                    yield from self._abandon()
                self._uptake.lose(str(error))
                if self._stopping or self._uptake.expired:
                    self.complete = True
                    return
                time.sleep(REDIAL_SECONDS)
            except RunError as error:
                fruitless = 0 if self.labelled > before else fruitless + 1
                lasting = fruitless >= FRUITLESS_RESTARTS or not self.labelled
                if not self.live or self._stopping or lasting:
                    raise
                print(f"Restarting, because {error}.", file=sys.stderr)
                yield from self._abandon()

    @property
    def dropped(self) -> int:
        """Frames of a live source that were skipped, or were in flight at a fault."""
        return self._uptake.dropped(self.labelled)

    @property
    def earlier_tracks(self) -> int:
        """No id up to this one is given out by the present processes."""
        return self._seam.last_track if self._seam else 0

    @property
    def far_source(self) -> tuple[str, str] | None:
        """The path and the fingerprint of a file that a reader on another host has."""
        return self._epoch and self._epoch.far_source

    def stop(self) -> None:
        """Admit no more frames. Those in flight are finished. Safe in a signal handler."""
        self._stopping = True

    def _start(self, before_outputs: Callable[[], object] | None = None) -> Epoch:
        seams = dict.fromkeys(self._plan.choices, self._seam) if self._seam else {}
        if self.restarts and self._plan.place_of("visualiser"):
            # Behind a cut link, it may have written frames that count as dropped here.
            seams["visualiser"] = replace(seams["visualiser"], kept=self.labelled)
        again = self.restarts > 0
        epoch = Epoch(self._plan, self._clip, self._listens, self._pace, seams, again)
        self._epoch = epoch
        self._join = Join(len({PUBLISHERS[topic(path)] for path in self._listens}))
        nodes = list(self._plan.choices)
        if before_outputs:
            self._plan.choices["visualiser"].load()
            self._make_ready(epoch, [node for node in nodes if node != "visualiser"])
            before_outputs()
            nodes = ["visualiser"]
        self._make_ready(epoch, nodes)
        return epoch

    def _make_ready(self, epoch: Epoch, nodes: list[str]) -> None:
        for ready in epoch.make_ready(nodes):
            self.settings[ready.node] = ready.settings
            counts = [count for count in (self.frames, ready.frames, self._clip.frames) if count]
            self.frames = min(counts, default=None)

    def _results(self, epoch: Epoch) -> Iterator[dict[str, Any]]:
        warm_up, done = self._seam.warm_up if self._seam else 0, 0
        wanted = (self._clip.frames or sys.maxsize) - self.labelled + warm_up

        def admit(count: int) -> None:
            if self._stopping or self._uptake.expired:
                epoch.stop()
            epoch.admit(min(count, wanted - epoch.admitted))
            if epoch.admitted == wanted and (done == wanted or not self.live):
                epoch.stop()  # which also moves a last, short burst on

        admit(self._pace.in_flight)
        for message in epoch.messages():
            if parcel := self._finished(message):
                done += 1
                if done % self._pace.burst == 0:
                    admit(self._pace.burst)
                if done > warm_up:
                    self._count(parcel)
                    yield parcel.parts
            elif isinstance(message, Waiting):
                admit(0)
        self.complete = self.live or not self._stopping or done < epoch.admitted or done == wanted

    def _finished(self, message: Any) -> Parcel | None:
        """The frame that this message completes, if any."""
        self._uptake.note(message)
        parcel = self._join.add(message) if isinstance(message, Parcel) else None
        return parcel if isinstance(parcel, Parcel) else None

    def _count(self, parcel: Parcel) -> None:
        self.labelled += 1
        self._uptake.in_flight -= self.live
        self.last_track = max(self.last_track, parcel.parts["written"])
        usage = parcel.usage | {LAUNCHER: own_usage()}
        self.timings.add(Mark(parcel.admitted, time.monotonic(), usage))

    def _abandon(self) -> Iterator[dict[str, Any]]:
        """End a faulty epoch, give the frames that it still wrote, and lay the next one's seam."""
        last_track = track_bound(self.last_track, self._pace.in_flight)
        for message in self._epoch.last_words() if self._epoch else ():
            if parcel := self._finished(message):
                self._count(parcel)
                yield parcel.parts
        self.last_track = last_track
        self._seam = self._uptake.seam(self.last_track)
        self._close()
        self.restarts += 1
        self.timings.restart()

    def _close(self) -> None:
        epoch, self._epoch, self._uptake.in_flight = self._epoch, None, 0
        if epoch:
            epoch.close()
