"""Damaged and oversized videos."""

import av
import numpy as np
import pytest

from scenelabel.stream.errors import InputError
from scenelabel.stream.video.source import open_source

KINDS = {
    "mp4": {"name": "clip.mp4", "muxer": {"movflags": "faststart"}},
    "mp4 with its index last": {"name": "clip.mp4"},
    "fragmented mp4": {"name": "clip.mp4", "muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc": {"name": "clip.mp4", "codec": "libx265", "muxer": {"movflags": "faststart"}},
    "mkv": {"name": "clip.mkv"},
    "avi": {"name": "clip.avi", "codec": "mjpeg", "pixels": "yuvj420p"},
    "ts": {"name": "clip.ts"},
}


def packet_places(path):
    with av.open(path) as container:
        return [(packet.pos, packet.size) for packet in container.demux() if packet.size]


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_off_file_never_passes_as_complete(film, footage, kind):
    path = film(footage(20), **KINDS[kind])
    data, places = path.read_bytes(), packet_places(path)
    assert len(list(open_source(path))) == 20
    for position, size in places:
        # A transport stream cut between frames is a whole, shorter one.
        for cut in [position + size // 2] if kind == "ts" else [position, position + size // 2]:
            path.write_bytes(data[:cut])
            with pytest.raises(InputError, match=r"clip\.\w+ "):
                list(open_source(path))


@pytest.mark.parametrize(("name", "codec"), [("clip.flv", "libx264"), ("clip.y4m", "rawvideo")])
def test_a_cut_off_file_without_an_index(film, footage, name, codec):
    path = film(footage(50), name, codec)
    assert len(list(open_source(path))) == 50
    path.write_bytes(path.read_bytes()[: packet_places(path)[25][0] + 2])
    with pytest.raises(InputError, match="damaged"):
        list(open_source(path))


@pytest.mark.parametrize("tools", ["bframes=0", "keyint=4:scenecut=0", "hash=1:aud=1"])
def test_a_bare_hevc_stream_may_end_between_frames_but_not_within_one(film, footage, tools):
    path = film(footage(8), "clip.hevc", "libx265", options={"x265-params": f"qp=10:{tools}"})
    data = path.read_bytes()
    for count, (position, size) in enumerate(packet_places(path), 1):
        path.write_bytes(data[: position + size])
        assert len(list(open_source(path))) == count
        if count > 1:
            path.write_bytes(data[: position + size // 2])
            frames, cause = outcome(path)
            assert len(frames) < count and "damaged" in cause


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_the_end_of_hevc_is_judged_in_colours_that_ffmpeg_cannot_convert(film, footage, pixels):
    options = {"x265-params": "qp=10:bframes=0:colormatrix=bt2020c"}
    path = film(footage(3), "clip.hevc", "libx265", pixels, options=options)
    assert len(list(open_source(path))) == 3
    position, size = packet_places(path)[-1]
    path.write_bytes(path.read_bytes()[: position + size // 2])
    assert "cut off" in outcome(path)[1]


def test_hevc_in_a_transport_stream_that_is_cut_between_its_packets(film, footage):
    path = film(footage(8), "clip.ts", "libx265", options={"x265-params": "qp=4:bframes=0"})
    assert len(list(open_source(path))) == 8
    path.write_bytes(path.read_bytes()[: packet_places(path)[5][0] + 188])
    with pytest.raises(InputError, match="damaged after frame 4: the file is cut off"):
        list(open_source(path))


def test_frames_before_the_damage_are_kept(film, footage):
    path = film(footage(20), options={"bf": "0"}, **KINDS["mp4"])
    path.write_bytes(path.read_bytes()[: packet_places(path)[12][0] + 3])
    numbers = []
    with pytest.raises(InputError, match="damaged after frame 11"):
        numbers.extend(frame.number for frame in open_source(path))
    assert numbers == list(range(12))


@pytest.mark.parametrize("kind", KINDS)
def test_a_hole_in_the_middle(film, footage, kind):
    path = film(footage(20), **KINDS[kind])
    data, places = bytearray(path.read_bytes()), packet_places(path)
    first, stop = places[8][0], places[12][0]
    data[first:stop] = bytes(stop - first)
    path.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        list(open_source(path))


@pytest.mark.parametrize("kind", KINDS)
def test_random_bytes_give_frames_or_one_line(film, footage, kind, capfd):
    path, random = film(footage(6), **KINDS[kind]), np.random.default_rng(0)
    data, refused = np.fromfile(path, np.uint8), 0
    for _ in range(40):
        damaged = data.copy()
        damaged[random.integers(len(data), size=20)] = random.integers(256, size=20)
        damaged.tofile(path)
        try:
            for frame in open_source(path):
                assert frame.pixels.rgb(16, 8).shape == (8, 16, 3)
                assert frame.duration > 0
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
    assert refused
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("size", "cause"), [("W16000 H16000", "limit is 67,108,864 pixels"), ("W4000 H16", "8 times")]
)
def test_a_size_past_the_limit_is_refused_from_the_header(tmp_path, size, cause):
    path = tmp_path / "clip.y4m"
    path.write_text(f"YUV4MPEG2 {size} F25:1 C420\nFRAME\n")
    with pytest.raises(InputError, match=cause):
        open_source(path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "No such file"),
        ("empty.mp4", b"", "is empty"),
        ("text.mp4", b"some words\n" * 99, "not a video"),
        ("text.txt", b"some words\n" * 99, "not a video"),
        ("text.png", b"some words\n" * 99, "not a JPEG, PNG"),
    ],
)
def test_files_that_are_no_video(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        open_source(tmp_path / name)


def test_sound_alone(tmp_path):
    with av.open(tmp_path / "sound.m4a", "w") as container:
        audio = container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 4000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux(audio.encode(silence) + audio.encode())
    with pytest.raises(InputError, match="holds no video"):
        open_source(tmp_path / "sound.m4a")


def outcome(path, **options):
    frames = []
    try:
        for frame in open_source(path, **options):
            frames.append((frame.number, frame.time, frame.pixels.rgb(48, 32).tobytes()))
    except InputError as error:
        return frames, str(error)
    return frames, None


@pytest.mark.parametrize("kind", ["mp4", "hevc", "mkv"])
def test_threads_give_the_same_frames_and_find_the_same_damage(film, footage, kind):
    path, random = film(footage(20), **KINDS[kind]), np.random.default_rng(0)
    data, causes = np.fromfile(path, np.uint8), set()
    for harm in range(40):
        damaged = data[: random.integers(len(data)) if harm % 4 == 3 else None].copy()
        damaged[random.integers(len(damaged), size=harm % 4 % 3 * 2)] = 0
        damaged.tofile(path)
        alone = outcome(path, every=1 + harm % 2)
        assert outcome(path, every=1 + harm % 2, threads=4) == alone
        causes.add(alone[1])
    assert None in causes and len(causes) > 1
