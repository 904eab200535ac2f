"""Label one frame: build its energy, minimise it, and read off the objects."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from ...stream.messages import NAT, UNLABELLED, Detections, Figures
from ..images import check_image, colour_planes
from .contrast import potts_weights
from .energy import Energy
from .evidence import gather_evidence, label_probabilities
from .expansion import CYCLES, minimise
from .objects import NO_FIGURES, detection_cliques, find_objects
from .segments import segment_term

Nats = Annotated[float, msgspec.Meta(ge=0, le=15)]
SegmentTolerance = Annotated[float, msgspec.Meta(gt=0, lt=0.5)]
Threshold = Annotated[float, msgspec.Meta(ge=0, lt=1)]
ObjectTolerance = Annotated[float, msgspec.Meta(gt=0, le=1)]


class Weights(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The terms of the energy. A weight is in nats, like the unary, and zero turns its term off."""

    potts: Nats = 0.3  # for two unlike neighbours of the same colour
    segments: Nats = 0.15  # for a pixel that dissents from a small segment of one colour
    segment_tolerance: SegmentTolerance = 0.25  # Q / |c|
    objects: Nats = 1.0  # for a sure figure pixel that dissents from a detection of score 1
    object_threshold: Threshold = 0.6  # H_t
    object_tolerance: ObjectTolerance = 0.75  # p_d, or Q / P
    thing_bias: Nats = 0.0  # for any pixel of a thing: detections can only add such pixels


class Labelling(NamedTuple):
    """The fields of a `Scene`, but for the tracks."""

    labels: np.ndarray
    instances: np.ndarray
    objects: Detections
    confidence: np.ndarray | None


def label(
    energy: Energy,
    detections: Detections,
    *,
    cycles: int = CYCLES,
    ignored: np.ndarray | None = None,
    confidence: bool = False,
) -> Labelling:
    """Minimise `energy`, and judge the `detections` that it was built with.

    Where `ignored`, (H, W) bool, is set, pixels come out UNLABELLED and support no object.
    """
    labels = minimise(energy, cycles)
    if ignored is not None:
        np.copyto(labels, UNLABELLED, where=ignored)
    return Labelling(
        labels,
        *find_objects(energy.hypotheses, detections, labels),
        label_probabilities(energy.evidence, labels) if confidence else None,
    )


def build_energy(
    image: np.ndarray,
    costs: np.ndarray,
    weights: Weights,
    figures: Figures = NO_FIGURES,
    *,
    segmentations: Sequence[np.ndarray] | None = None,
    things: Sequence[int] = (),
    previous: np.ndarray | None = None,
    hold: np.ndarray | None = None,
) -> Energy:
    """Eq. 8 for an (H, W, 3) uint8 image and (classes, h, w) uint8 costs at any resolution.

    `segmentations`, each (H, W) ids counted from 0, replace the built-in superpixels. A pixel pays
    `hold`, (H/4, W/4) uint8 in the unit of `costs`, to differ from `previous`, (H, W) uint8, where
    that names a class; the solver also starts from it there. `things` are the classes that pay the
    bias.
    """
    check_image(image)
    height, width, _ = image.shape
    planes = colour_planes(image)
    if bias := round(weights.thing_bias * NAT):
        costs = costs.copy()
        costs[list(things)] = np.minimum(costs[list(things)], 255 - bias) + bias
    return Energy(
        gather_evidence(costs, (height, width), previous, hold),
        potts_weights(planes, float(weights.potts * NAT)),
        *segment_term(planes, segmentations, weights.segments * NAT, weights.segment_tolerance),
        detection_cliques(
            figures,
            (len(costs), height, width),
            weights.objects * NAT,
            weights.object_threshold,
            weights.object_tolerance,
        ),
    )
