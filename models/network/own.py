"""The user's own segmentation network, as a source of unary costs."""

from pathlib import Path

import cv2
import numpy as np

from ...stream.errors import InputError
from ...stream.messages import NAT, UNLABELLED
from ...stream.words import plural
from .card import CARD, Card, Values
from .costs import costs_of
from .intake import Intake
from .sessions import cause_of, open_session

LABEL_COST = 3 * NAT // 2  # for a class that a label map does not name
TINY = np.float32(1e-30)  # a probability that is as good as none
LEAST_SIDE = 4  # of an output
ROUNDING = 0.02  # what half precision can do to a sum of probabilities


class OwnNetwork:
    """Tries the graph on one image, since many declare their outputs' shapes by name alone."""

    def __init__(self, path: Path, card: Card, threads: int) -> None:
        self._card, self._classes = card, len(card.classes)
        self._session = open_session(path, threads)
        self._intake = Intake(self._session, card)
        names = [output.name for output in self._session.get_outputs()]
        if card.output is not None and card.output not in names:
            raise InputError(f"{card.file} has no output {card.output!r}, only {', '.join(names)}")
        names = names if card.output is None else [card.output]
        noise = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
        trial = dict(zip(names, self._run(cv2.resize(noise, (256, 192)), names), strict=True))
        self._output = self._choose(trial)
        self._values = self._identify(trial[self._output])
        self._costs(trial[self._output])

    def costs(self, image: np.ndarray) -> np.ndarray:
        """(classes, h, w) uint8 at the output's own size, for an (H, W, 3) uint8 RGB image."""
        return self._costs(self._run(image, [self._output])[0])

    def _run(self, image: np.ndarray, names: list[str]) -> list[np.ndarray]:
        feed = self._intake.feed(image)
        try:
            outputs = self._session.run(names, feed)
        except Exception as error:  # its errors share no narrower base
            size = "x".join(map(str, self._intake.size_for(image)))
            hint = "" if all(self._intake.size) else f", and may need a size in {CARD}"
            raise InputError(
                f"{self._card.file} fails at {size}{hint}: {cause_of(error)}"
            ) from error
        return [one if isinstance(one, np.ndarray) else np.empty(0) for one in outputs]

    def _planes(self, output: np.ndarray) -> np.ndarray | None:
        """A view as (channels, h, w), or None if the output is no map."""
        output = output[0] if output.ndim == 4 and len(output) == 1 else output
        output = output[None] if output.ndim == 2 else output
        if output.ndim != 3 or output.dtype.kind not in "fiub":
            return None
        # The channels are at the end that has one, else one for each class, else the fewer.
        first, last = ((n != 1, n != self._classes, n) for n in output.shape[::2])
        if last < first or (last == first and self._intake.channels_last):
            output = output.transpose(2, 0, 1)
        return output if min(output.shape[1:]) >= LEAST_SIDE else None

    def _choose(self, trial: dict[str, np.ndarray]) -> str:
        """The only output with a plane for each class, or else the only map."""
        maps = {name: len(p) for name, one in trial.items() if (p := self._planes(one)) is not None}
        wanted = 1 if self._card.values == "labels" else self._classes
        fitting = [name for name, channels in maps.items() if channels == wanted] or list(maps)
        if len(fitting) == 1:
            return fitting[0]
        shapes = ", ".join(f"{name} {list(output.shape)}" for name, output in trial.items())
        if not maps:
            raise InputError(f"{self._card.file} gives no map of classes, only {shapes}")
        raise InputError(
            f"{self._card.file} gives {shapes}: name the one for the {self._classes} classes "
            f'in {CARD}, as in output = "{fitting[0]}"'
        )

    def _identify(self, output: np.ndarray) -> Values:
        """What the numbers are: as the card says, or as the trial shows beyond doubt."""
        planes, card = self._planes(output), self._card
        assert planes is not None
        channels, whole = len(planes), planes.dtype.kind != "f"
        if channels == 1 and (card.values == "labels" or (whole and not card.values)):
            return "labels"
        if max(channels, 2) != self._classes:
            hint = ': for class ids, add values = "labels"' * (channels == 1)
            gives = f"{card.file} gives {plural(channels, 'score')} a pixel"
            raise InputError(f"{gives}, but {CARD} lists {self._classes} classes{hint}")
        if channels == 1 and whole and card.values == "probabilities":  # of 1, or of 255?
            raise InputError(f"{card.file} gives whole numbers: a probability must be a float")
        bounded = planes.min() >= 0 and (whole or planes.max() <= 1 + ROUNDING)
        shares = bounded and channels > 1 and np.abs(planes.sum(0, float) - 1).max() <= ROUNDING
        shown = "probabilities" if shares else None if bounded else "logits"
        if card.values == "labels" or (card.values and shown and card.values != shown):
            raise InputError(
                f"{card.file} gives {shown or 'scores'}, but {CARD} says {card.values}"
            )
        if not (values := card.values or shown):
            raise InputError(
                f'{card.file} may give "logits" or "probabilities": say which with values in {CARD}'
            )
        return values

    def _costs(self, output: np.ndarray) -> np.ndarray:
        planes = self._planes(output)
        if planes is None or (self._values != "labels" and max(len(planes), 2) != self._classes):
            raise InputError(f"{self._card.file} gives {list(output.shape)}, no map of its classes")
        if self._values == "labels":
            return self._label_costs(planes[0])
        scores = np.ascontiguousarray(planes, np.float32)
        if not np.isfinite(scores.max()):
            hint = f"check range, mean and std in {CARD}"
            raise InputError(f"{self._card.file} gives infinite or NaN scores: {hint}")
        if len(scores) == 1:  # of the second class, against the first
            rest = 1 - scores if self._values == "probabilities" else np.zeros_like(scores)
            scores = np.concatenate([rest, scores])
        if self._values == "probabilities":
            np.log(np.maximum(scores, TINY, out=scores), out=scores)
        return costs_of(scores)

    def _label_costs(self, ids: np.ndarray) -> np.ndarray:
        """A pixel of id 255 or below 0 favours no class, and is left to its neighbours."""
        labels = np.where(ids < 0, np.uint8(UNLABELLED), ids)  # typed, so that int8 widens
        strange = labels[(labels >= self._classes) & (labels != UNLABELLED)]
        if strange.size:
            lists = f"{CARD} lists {self._classes} classes, from 0"
            raise InputError(f"{self._card.file} gives the class id {strange.max():g}, but {lists}")
        tables = np.full((self._classes, 256), LABEL_COST, np.uint8)
        np.fill_diagonal(tables, 0)
        tables[:, UNLABELLED] = 0
        labels = np.ascontiguousarray(labels, np.uint8)
        return np.stack([cv2.LUT(labels, table) for table in tables])
