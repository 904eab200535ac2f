"""What the paper preset's stages make of labelled frames, each frame alone."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from ...models.folder import Model
from ...nodes.reader import working_size
from ...nodes.stages import Choice, Worker
from ...stream.messages import Frame
from ...stream.outputs.result import scale_map
from ...stream.video.pixels import Rgb
from ..plan import make_plan

if TYPE_CHECKING:
    from ...models.crf.fitting import Sample


def observe(model: Model, pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> Iterator["Sample"]:
    """The CRF's inputs and the truth, at the working size. Both segmenters get the same boxes."""
    from ...models.crf.fitting import Sample

    choices = make_plan("paper", model.folder).choices
    _, reading = choices["reader"].load()
    classifier, detector = Worker(choices["unary"], model), Worker(choices["detector"], model)
    segmenters = {
        "grabcut": Worker(Choice("segmenter", "grabcut", {}), model),
        "top-down": Worker(choices["segmenter"], model),
    }
    for image, truth in tqdm(pairs, "Labelling", unit="frame", disable=None):
        size = working_size(image.shape[1], image.shape[0], reading.height)
        frame = Frame(0, Rgb(image).rgb(*size), None, None)
        unary = classifier.step({"frame": frame})["unary"]
        found = {"frame": frame} | detector.step({"frame": frame, "costs": unary.costs})
        figures = {row: segmenter.step(found)["figures"] for row, segmenter in segmenters.items()}
        yield Sample(frame, unary, figures, scale_map(truth, *size))
