import numpy as np
import pytest

from scenelabel.stream.video.container import Container
from scenelabel.stream.video.keys import packets_from, read_index
from scenelabel.stream.video.source import open_source

FRAMES = 44
CLOSED = {"g": "10", "bf": "3", "x264-params": "scenecut=0:b-adapt=0"}
OPEN = {"g": "10", "bf": "3", "x264-params": "scenecut=0:b-adapt=0:open-gop=1"}
UNEVEN = np.cumsum(np.random.default_rng(0).integers(1, 5, FRAMES)).tolist()


def described(source):
    return [
        (one.number, one.time, one.duration, one.pixels.rgb(96, 64).tobytes()) for one in source
    ]


@pytest.mark.parametrize(
    "kind",
    [
        {"options": CLOSED},
        {"options": OPEN},
        {"options": OPEN, "stamps": UNEVEN},
        {"options": OPEN, "stamps": range(-3, FRAMES - 3)},  # an edit list hides three frames
        {"name": "clip.mkv", "options": OPEN, "stamps": UNEVEN},
        {"name": "clip.ts", "options": OPEN},
        {"name": "clip.flv", "options": CLOSED},
        {"name": "clip.avi", "options": CLOSED},
        {"name": "clip.avi", "codec": "mjpeg", "pixels": "yuvj420p"},
        {"codec": "libx265", "options": {"g": "10"}},
        {"name": "clip.webm", "codec": "libvpx-vp9", "options": {"g": "10", "speed": "8"}},
    ],
    ids=str,
)
def test_decoding_from_a_key_frame_gives_the_frames_of_decoding_from_the_start(film, footage, kind):
    path = film(footage(FRAMES), **kind)
    whole, index = described(open_source(path)), read_index(path)
    assert index.frames == len(whole)
    assert len(index.keys) >= 3
    for key in index.keys[:: len(index.keys) // 3]:
        assert described(open_source(path, first=key.number, key=key)) == whole[key.number :]


def test_seeking_reads_nothing_from_the_start(film, footage, monkeypatch):
    path, read = film(footage(FRAMES), options=CLOSED), []
    key, following = read_index(path).keys[-1], Container._next
    monkeypatch.setattr(Container, "_next", lambda *given: read.append(1) or following(*given))
    with Container(path) as container:
        assert sum(1 for _ in packets_from(container, key)) == FRAMES - key.number == 4
    assert len(read) < 20


@pytest.mark.parametrize(("name", "options"), [("clip.mp4", {"g": "99"}), ("clip.h264", CLOSED)])
def test_one_key_frame_or_no_stamps_leave_nowhere_to_begin(film, footage, name, options):
    options = options | {"x264-params": "scenecut=0"}
    assert read_index(film(footage(FRAMES), name, options=options))[::2] == (FRAMES, [])


def test_a_file_that_is_cut_off_leaves_nowhere_to_begin(film, footage):
    path = film(footage(FRAMES), options=CLOSED, muxer={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[:-400])
    assert read_index(path).keys == []
