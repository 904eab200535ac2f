"""FFmpeg's frames as pixels: their format, colours and orientation."""

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, ColorTrc, VideoReformatter

from .pixels import Colours, Orientation, Rgb, Yuv

PLANAR = {"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"}
# Shares of red and blue in luma, by ITU-T H.273 code. Others, and untagged video, are BT.601.
LUMA = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
BT2020, BT2020_CONSTANT_LUMINANCE = 9, 10


class Converter:
    """Converts the frames of one stream, which are all turned as its first one is."""

    def __init__(self, stream: av.VideoStream | None = None) -> None:
        self.aspect = float((stream and stream.sample_aspect_ratio) or 1)  # of a stored pixel
        self.orientation: Orientation | None = None
        self._reformatter = VideoReformatter()

    def __call__(self, frame: av.VideoFrame) -> Rgb | Yuv:
        if self.orientation is None:
            self.orientation = _orientation(frame)
        aspect = 1 / self.aspect if self.orientation.transpose else self.aspect
        if frame.colorspace == BT2020_CONSTANT_LUMINANCE:  # which FFmpeg refuses to convert
            frame.colorspace = BT2020
        if frame.format.is_rgb or len(frame.format.components) < 3:
            image = self._reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
            return Rgb(self.orientation.apply(np.ascontiguousarray(image)), aspect)
        if frame.color_trc == ColorTrc.SMPTE2084:  # HDR10, which would look washed out
            frame = self._reformatter.reformat(
                frame,
                format="yuv420p",
                dst_color_trc=ColorTrc.BT709,
                dst_color_primaries=ColorPrimaries.BT709,
                threads=1,
            )
        elif frame.format.name not in PLANAR:
            frame = self._reformatter.reformat(frame, format="yuv420p", threads=1)
        planes = tuple(
            np.asarray(plane, np.uint8).reshape(-1, plane.line_size)[:, : plane.width]
            for plane in frame.planes
        )
        full_range = frame.color_range == ColorRange.JPEG or "j" in frame.format.name
        colours = Colours(*LUMA.get(frame.colorspace, ()), full_range=full_range)
        return Yuv(planes, colours, self.orientation, aspect)


def _orientation(frame: av.VideoFrame) -> Orientation:
    """From the display matrix, which takes x, y to a x + c y, b x + d y."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    return Orientation(False, a < 0, d < 0) if abs(a) >= abs(b) else Orientation(True, c < 0, b < 0)
