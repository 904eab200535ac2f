"""Videos as people have them."""

import subprocess
import sys
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from scenelabel.stream.errors import InputError
from scenelabel.stream.video.source import open_source


def image_of(decoded):
    return decoded.pixels.rgb(*decoded.pixels.size)


def assert_shows(decoded, expected):
    """Both ways out of a frame give the expected colours, away from the card's edges."""
    height, width = expected.shape[:2]
    assert decoded.pixels.size == (width, height)
    full = cv2.cvtColor(decoded.pixels.i420(), cv2.COLOR_YUV2RGB_I420)
    assert full.shape == (height + height % 2, width + width % 2, 3)
    for image in (decoded.pixels.rgb(40, 24), full):
        np.testing.assert_allclose(corners(image), corners(expected), atol=4)


def corners(image):
    height, width = image.shape[:2]
    return image[height // 4 :: height // 2, width // 4 :: width // 2].astype(int)


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("clip.mp4", "libx264", "yuv420p"),
        ("clip.mov", "libx265", "yuv420p10le"),
        ("clip.avi", "mjpeg", "yuvj422p"),
        ("clip.webm", "libvpx-vp9", "yuv420p"),
        ("clip.ts", "mpeg2video", "yuv420p"),
        ("clip.mkv", "ffv1", "bgr0"),
        ("clip.avi", "rawvideo", "bgr24"),
        ("clip.avi", "rawvideo", "yuyv422"),
        ("12:30 улица 街 %03d?.mp4", "libx264", "yuv420p"),
    ],
)
def test_formats(film, card, name, codec, pixels):
    frames = list(open_source(film([card()] * 20, name, codec, pixels), end=0.12))
    assert [frame.name for frame in frames] == ["000000", "000001", "000002"]
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08])
    assert_shows(frames[2], card())


@pytest.mark.parametrize("matrix", ["ITU601", "ITU709", "BT2020"])
@pytest.mark.parametrize("extent", ["MPEG", "JPEG"])
@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_colour_matrices_and_ranges(film, card, matrix, extent, pixels):
    colours = {"dst_colorspace": matrix, "dst_color_range": extent}
    [frame] = open_source(film([card()], pixels=pixels, colours=colours, options={"qp": "0"}))
    assert_shows(frame, card())


def test_hdr10_is_mapped_to_ordinary_contrast(film):
    def prepare(_, stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = 16, 9

    image = np.full((64, 96, 3), 148, np.uint8)  # the code of 203 nits: HDR's paper white
    [frame] = open_source(film([image], pixels="yuv420p10le", prepare=prepare))
    assert image_of(frame).min() > 200


def test_grey(film, card):
    grey = np.repeat(card()[..., :1], 3, axis=2)
    [frame] = open_source(film([grey], "clip.mkv", "ffv1", "gray"))
    assert_shows(frame, grey)


@pytest.mark.parametrize("size", [(97, 63), (64, 96), (3840, 2160)])
def test_odd_portrait_and_4k_sizes(film, card, size):
    [frame] = open_source(film([card(*size)], "clip.avi", "mjpeg", "yuvj420p"))
    assert_shows(frame, card(*size))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation(film, card, degrees, mirrored):
    path = film([card()] * 2, prepare=lambda _, s: s.set_display_rotation(degrees, hflip=mirrored))
    upright = np.rot90(card(), degrees // 90)
    assert_shows(list(open_source(path))[1], upright[:, ::-1] if mirrored else upright)


@pytest.mark.parametrize(
    ("degrees", "size", "shown"), [(0, (96, 64), (128, 64)), (90, (64, 96), (64, 128))]
)
def test_wide_pixels(film, card, degrees, size, shown):
    def prepare(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(degrees)

    [frame] = open_source(film([card()], prepare=prepare))
    assert (frame.pixels.size, frame.pixels.shown) == (size, shown)
    assert frame.pixels.i420().shape == (shown[1] * 3 // 2, shown[0])


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.ts"])
def test_variable_rate(film, footage, name):
    frames = list(open_source(film(footage(5), name, stamps=[0, 1, 5, 6, 20])))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.2, 0.24, 0.8])
    assert [frame.duration for frame in frames[:4]] == pytest.approx([0.04, 0.16, 0.04, 0.56])


@pytest.mark.parametrize(
    ("name", "count"), [("a.mp4", 12), ("a.avi", 12), ("a.ts", None), ("a.h264", None)]
)
def test_ntsc_rate_with_reordered_frames(film, footage, name, count):
    source = open_source(film(footage(12), name, rate=Fraction(30000, 1001)))
    frames = list(source)
    assert source.count == count
    assert [frame.time for frame in frames] == pytest.approx(np.arange(12) * 1001 / 30000)
    assert sum(frame.duration for frame in frames) == pytest.approx(12 * 1001 / 30000)


def test_fps_times_a_bare_stream_only(film, footage):
    assert list(open_source(film(footage(2), "a.h264"), fps=10))[1].time == pytest.approx(0.1)
    assert list(open_source(film(footage(2), "a.mp4"), fps=10))[1].time == pytest.approx(0.04)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_audio_that_outlasts_the_video(film, footage, name):
    def add_audio(container, _):
        audio = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(audio.encode(silence) + audio.encode())

    frames = list(open_source(film(footage(4), name, prepare=add_audio)))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08, 0.12])


def test_size_change_midway(film, card, tmp_path):
    parts = [film([card(*size)] * 3, f"{size[0]}.h264") for size in [(96, 64), (48, 80)]]
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = list(open_source(tmp_path / "both.h264"))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(6) / 25)
    assert_shows(frames[2], card(96, 64))
    assert_shows(frames[3], card(48, 80))


def test_recordings_joined_end_to_end(film, footage):
    path = film(footage(20), "clip.mpg", "mpeg2video")
    path.write_bytes(path.read_bytes() * 2)
    assert [frame.time for frame in open_source(path)] == pytest.approx(np.arange(40) / 25)


def test_a_transport_stream_that_begins_between_key_frames(film, footage):
    path = film(footage(30), "clip.ts", options={"x264-params": "keyint=10:scenecut=0"})
    with av.open(path) as container:
        cut = list(container.demux())[4].pos
    path.write_bytes(path.read_bytes()[cut:])
    assert len(list(open_source(path))) == 20


def test_a_trimmed_file_hides_its_lead_in(film, footage):
    """Editors cut without encoding by keeping the frames back to a key frame, before time 0."""
    images = footage(30)
    path = film(images, stamps=range(-4, 26), options={"g": "10"})
    frames = list(open_source(path))
    assert [frame.number for frame in frames] == list(range(26))
    assert image_of(frames[0]).mean() == pytest.approx(images[4].mean(), abs=1)
    assert next(iter(open_source(path, start=0.8))).number == 20


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("clip.mp4", "libx264", {"g": "8"}),
        ("clip.mp4", "libx264", {"x264-params": "keyint=8:open-gop=1:b-adapt=0:scenecut=0"}),
        ("clip.mkv", "libx265", {"x265-params": "keyint=8:b-adapt=0:scenecut=0"}),
        ("clip.ts", "libx264", {"g": "8"}),
    ],
)
def test_a_selection_is_a_slice_of_the_whole(film, footage, name, codec, options):
    path = film(footage(40), name, codec, options=options)
    whole = list(open_source(path))
    for first in range(0, 30):
        part = list(open_source(path, start=first / 25, end=(first + 7) / 25, every=3))
        expected = whole[first : first + 7 : 3]
        assert [(f.number, f.time) for f in part] == [(f.number, f.time) for f in expected]
        assert [frame.duration for frame in part] == pytest.approx([0.12, 0.12, 0.04])
        np.testing.assert_array_equal(image_of(part[0]), image_of(expected[0]))
    with pytest.raises(InputError, match="no frames from 9 s on"):
        list(open_source(path, start=9))


@pytest.mark.parametrize("name", ["http:clip.mp4", "concat:a|b.mp4", "pipe:0.mp4", "-.mp4"])
def test_a_name_is_never_a_protocol(film, footage, tmp_path, monkeypatch, name):
    film(footage(2), name)
    monkeypatch.chdir(tmp_path)
    assert len(list(open_source(name))) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nclip.ts\n#EXT-X-ENDLIST\n"),
        ("list.mp4", "ffconcat version 1.0\nfile clip.ts\n"),
    ],
)
def test_a_playlist_is_not_followed(film, footage, tmp_path, name, text):
    film(footage(5), "clip.ts")
    (tmp_path / name).write_text(text)
    with av.open(tmp_path / name) as unguarded:
        assert len(list(unguarded.decode(video=0))) == 5
    with pytest.raises(InputError, match="not a video"):
        open_source(tmp_path / name)


def test_reading_does_not_load_numba():
    code = "import sys, scenelabel.stream.video.video; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.ts"])
def test_a_video_of_one_frame(film, card, name, threads):
    (frame,) = open_source(film([card()], name), threads=threads)
    assert (frame.number, frame.time) == (0, 0) and frame.duration > 0
    assert_shows(frame, card())
