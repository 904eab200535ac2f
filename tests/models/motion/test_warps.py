import cv2
import numpy as np
import pytest

from scenelabel.models.motion.warps import warp_features, warp_labels, warp_planes
from scenelabel.stream.messages import FLOW_CELL


def remapped(plane, flow):
    """Bilinear sampling with clamped borders, one pixel at a time."""
    height, width = plane.shape
    moved = np.empty(plane.shape)
    for y, x in np.ndindex(plane.shape):
        u, v = np.clip(x + flow[y, x, 0], 0, width - 1), np.clip(y + flow[y, x, 1], 0, height - 1)
        column = [np.interp(u, np.arange(width), row) for row in plane]
        moved[y, x] = np.interp(v, np.arange(height), column)
    return moved


@pytest.mark.parametrize("seed", range(3))
def test_both_layouts_sample_bilinearly(seed):
    random = np.random.default_rng(seed)
    planes = random.random((3, 7, 11), np.float32)
    flow = random.normal(0, 3, (7, 11, 2)).astype(np.float32)
    expected = np.stack([remapped(plane, flow) for plane in planes])
    np.testing.assert_allclose(warp_planes(planes, flow), expected, atol=3e-3)
    features = warp_features(cv2.merge(list(planes)), flow)
    np.testing.assert_allclose(features.transpose(2, 0, 1), expected, atol=3e-3)


def test_labels_move_by_whole_pixels_and_stay_inside():
    labels = np.random.default_rng(0).integers(0, 255, (5 * FLOW_CELL, 8 * FLOW_CELL), np.uint8)
    flow = np.broadcast_to(np.float32([3.2, -1.9]) / FLOW_CELL, (5, 8, 2)).copy()
    assert (
        warp_labels(labels, flow)[FLOW_CELL:, :-FLOW_CELL]
        == labels[FLOW_CELL - 2 : -2, 3 : 3 - FLOW_CELL]
    ).all()
    corner = warp_labels(labels, np.full_like(flow, 1e6))
    assert (corner == np.tile(labels[-FLOW_CELL:, -FLOW_CELL:], (5, 8))).all()
