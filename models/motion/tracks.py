"""Identities for objects, from one frame to the next."""

import numpy as np

from ...stream.messages import FLOW_CELL
from ..boxes import overlap
from ..jit import kernel

PATIENCE = 0.7  # seconds for which an unseen object is still expected
LEAST_OVERLAP = 0.25
MARGIN = 3.0  # pixels around each box, so that small ones still meet
OTHER_CLASS = 0.5  # what an overlap is worth across classes, as when a rider is seen as a walker


class Tracker:
    """Boxes follow the flow, and each new box takes the id of the one that it overlaps most."""

    def __init__(self, last_id: int = 0) -> None:
        self._boxes = np.empty((0, 4), np.float32)
        self._classes = np.empty(0, np.uint8)
        self._ids = np.empty(0, np.int64)
        self._seen = np.empty(0)
        self._time = 0.0
        self._last_id = last_id

    def advance(self, time: float, flow: np.ndarray | None) -> None:
        """Move on to the next frame. Without a flow, it has nothing to do with the last."""
        self._time = time
        self._keep((np.abs(time - self._seen) <= PATIENCE) & (flow is not None))
        if flow is not None:
            _follow(self._boxes, flow)

    def expected(self, boxes: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Which of these boxes would continue a track."""
        return _match(boxes, classes, self._boxes, self._classes) >= 0

    def identify(self, boxes: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """The track id of each of this frame's objects. Ids count from 1 and never come back."""
        matches = _match(boxes, classes, self._boxes, self._classes)
        known = matches >= 0
        ids = self._last_id + np.cumsum(~known)
        self._last_id += int(np.count_nonzero(~known))
        ids[known] = self._ids[matches[known]]
        unseen = np.ones(len(self._ids), bool)
        unseen[matches[known]] = False
        self._keep(unseen)
        self._boxes = np.concatenate([boxes, self._boxes])
        self._classes = np.concatenate([classes, self._classes])
        self._ids = np.concatenate([ids, self._ids])
        self._seen = np.concatenate([np.full(len(ids), self._time), self._seen])
        return ids

    def _keep(self, kept: np.ndarray) -> None:
        self._boxes, self._classes = self._boxes[kept], self._classes[kept]
        self._ids, self._seen = self._ids[kept], self._seen[kept]


@kernel
def _follow(boxes: np.ndarray, flow: np.ndarray) -> None:
    """Shift each box against the mean backward flow at nine points about its centre."""
    height, width, _ = flow.shape
    for box in boxes:
        step_x = step_y = 0.0
        for down in (0.3, 0.5, 0.7):
            for across in (0.3, 0.5, 0.7):
                x = int(min(max((box[0] + across * (box[2] - box[0])) / FLOW_CELL, 0), width - 1))
                y = int(min(max((box[1] + down * (box[3] - box[1])) / FLOW_CELL, 0), height - 1))
                step_x += flow[y, x, 0] * FLOW_CELL / 9
                step_y += flow[y, x, 1] * FLOW_CELL / 9
        for edge in range(4):
            box[edge] -= step_y if edge % 2 else step_x


@kernel
def _match(
    boxes: np.ndarray, classes: np.ndarray, old_boxes: np.ndarray, old_classes: np.ndarray
) -> np.ndarray:
    """Each box's old box or -1, taking the best remaining pair each time."""
    matches = np.full(len(boxes), -1)
    worth = np.zeros((len(boxes), len(old_boxes)))
    for new in range(len(boxes)):
        for old in range(len(old_boxes)):
            shared = overlap(boxes[new], old_boxes[old], MARGIN)
            worth[new, old] = shared if classes[new] == old_classes[old] else shared * OTHER_CLASS
    while worth.size:
        new, old = divmod(worth.argmax(), len(old_boxes))
        if worth[new, old] < LEAST_OVERLAP:
            break
        matches[new] = old
        worth[new, :] = 0
        worth[:, old] = 0
    return matches
