"""A video's frames come back from a recording exactly, from its own packets."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from scenelabel.stream.recording import tape
from scenelabel.stream.recording.reader import Recording
from scenelabel.stream.video.source import open_source

OPEN_GOP = {"x264-params": "open-gop=1:keyint=12:scenecut=0:bframes=3:b-adapt=0"}


def turned(_, stream):
    stream.set_display_rotation(90)
    stream.codec_context.sample_aspect_ratio = Fraction(4, 3)


def check(path, images, starts=(0,)):
    """Gives whether each frame was stored as packets."""
    with Recording(path) as recording:
        entries = list(recording.entries())
        assert [entry.footage.number for entry in entries] == list(images)
        for start in starts:
            frames = [decoded for _, decoded in recording.decoded(entries[start].footage.time)]
            assert [decoded.number for decoded in frames] == list(images)[start:]
            for decoded in frames:
                np.testing.assert_array_equal(decoded.pixels.rgb(48, 32), images[decoded.number])
    return [entry.footage.packets is not None for entry in entries]


@pytest.mark.parametrize(
    "how",
    [
        {"options": OPEN_GOP},
        {"name": "clip.h264", "options": OPEN_GOP},
        {"name": "clip.ts", "options": {"g": "10"}},
        {"prepare": turned},
        {"codec": "libx265", "pixels": "yuv420p10le", "options": {"x265-params": "keyint=16"}},
        {"name": "clip.avi", "codec": "mjpeg", "pixels": "yuvj422p"},
        {"name": "clip.avi", "codec": "mpeg4", "options": {"bf": "2"}},
        {"name": "clip.mpg", "codec": "mpeg2video", "options": {"bf": "2"}},
        {"name": "clip.mkv", "codec": "libsvtav1", "options": {"preset": "12", "g": "16"}},
        {"name": "clip.webm", "codec": "libvpx", "options": {"deadline": "realtime", "g": "16"}},
        {"name": "clip.webm", "codec": "libvpx-vp9", "options": {"deadline": "realtime"}},
        {
            "name": "clip.mkv",
            "codec": "mpeg4",  # only its container knows these colours
            "colours": {"dst_colorspace": "ITU709", "dst_color_range": "JPEG"},
        },
    ],
    ids=lambda how: "-".join(str(how.get(key, "")) for key in ("name", "codec")),
)
def test_frames_come_back_from_any_moment(film, footage, record, how):
    source = film(footage(64), **how)
    path, images = record(open_source(source, record=True))
    assert all(check(path, images, starts=(0, 11, 47, 59, 63)))
    assert path.stat().st_size < source.stat().st_size + 64 * 1000


@pytest.mark.parametrize("name", ["clip.mp4", "clip.ts"])
def test_a_selection_keeps_what_it_leans_on_and_little_before(film, footage, record, name):
    source = film(footage(50) * 4, name, options=OPEN_GOP)
    path, images = record(open_source(source, start=6, end=7.5, every=7, record=True))
    assert all(check(path, images, starts=(0, 3)))
    with Recording(path) as recording:
        assert len(recording.first.footage.packets.data) < 80


def test_skipped_frames_and_a_new_stream_of_another_size(film, footage, record):
    first = list(open_source(film(footage(30), options=OPEN_GOP), record=True))
    small = film([image[:48, :64].copy() for image in footage(30)], "small.mp4")
    second = [
        replace(one, number=one.number + 40, time=one.time + 2)
        for one in open_source(small, record=True)
    ]
    path, images = record([*first[3:25:4], *second[5::3]])
    assert all(check(path, images, starts=(0, 4, 7)))


def test_other_codecs_are_stored_as_images(film, footage, record):
    path, images = record(open_source(film(footage(5), "clip.mkv", "ffv1"), record=True))
    assert not any(check(path, images))


def test_packets_that_pile_up_give_way_to_images(film, footage, record, monkeypatch):
    source = film(footage(50) * 4, options={"g": "100", "sc_threshold": "0", "qp": "10"})
    monkeypatch.setattr(tape, "MOST_BYTES", source.stat().st_size // 5)
    frames = open_source(source, record=True)
    path, images = record(one for one in frames if not 3 < one.number < 70)
    as_packets = check(path, images, starts=(0, 5, 60, 100))
    assert as_packets[0] and not as_packets[5] and as_packets[-1]
