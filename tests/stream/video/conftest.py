from fractions import Fraction

import av
import numpy as np
import pytest

CORNERS = np.array([[(200, 40, 40), (40, 180, 60)], [(50, 60, 210), (128, 128, 128)]], np.uint8)


@pytest.fixture
def card():
    """Makes an image with another colour in each corner."""

    def make(width=96, height=64):
        rows, columns = np.arange(height) * 2 // height, np.arange(width) * 2 // width
        return np.ascontiguousarray(CORNERS[rows][:, columns])

    return make


@pytest.fixture
def footage():
    """Makes frames of sliding noise over a level that rises with the frame's number."""

    def make(frames):
        noise = np.random.default_rng(0).integers(0, 60, (64, 96, 3), np.uint8)
        return [np.roll(noise, number, axis=1) + np.uint8(3 * number) for number in range(frames)]

    return make


@pytest.fixture
def film(tmp_path):
    """Writes images as a video. `prepare(container, stream)` can change it before it starts."""

    def write(
        images,
        name="clip.mp4",
        codec="libx264",
        pixels="yuv420p",
        rate=25,
        stamps=None,
        options=None,
        muxer=None,
        colours=None,
        prepare=None,
    ):
        path, options = tmp_path / name, dict(options or {})
        if codec == "libx265":
            options["x265-params"] = "log-level=none:pools=none:" + options.get("x265-params", "")
        with av.open(f"file:{path}", "w", container_options=muxer or {}) as container:
            stream = container.add_stream(codec, rate, options)
            stream.height, stream.width = images[0].shape[:2]
            stream.pix_fmt, stream.thread_count = pixels, 1
            stream.codec_context.time_base = 1 / Fraction(rate)
            frames = [
                av.VideoFrame.from_ndarray(image, "rgb24").reformat(format=pixels, **colours or {})
                for image in images
            ]
            if colours:
                stream.colorspace, stream.color_range = frames[0].colorspace, frames[0].color_range
            if prepare:
                prepare(container, stream)
            for frame, stamp in zip(frames, stamps or range(len(frames)), strict=True):
                frame.pts, frame.time_base = stamp, 1 / Fraction(rate)
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
        return path

    return write
