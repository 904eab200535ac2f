import io
import os
import resource
import signal
import struct
import tracemalloc
import zlib
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
import zstandard
from mcap.reader import make_reader

from scenelabel.stream.errors import DiskError, InputError
from scenelabel.stream.messages import Detections, Figures, Unary
from scenelabel.stream.recording import chunks, schema
from scenelabel.stream.recording.arrays import unpack
from scenelabel.stream.recording.errors import MalformedError
from scenelabel.stream.recording.footage import checksum
from scenelabel.stream.recording.reader import Recording
from scenelabel.stream.recording.translate import Restorer, store
from scenelabel.stream.video.decoded import Decoded

# Made by version 0.1.0 from the drawn street. Never make it again: add another beside it.
STORED = Path(__file__).with_name("street-format-1.mcap")
TOPICS = (*schema.UPSTREAM, schema.SCENE)
ROUNDS = 400


def noise(count, fps=10):
    random = np.random.default_rng(0)
    for number in range(count):
        yield Decoded.from_array(
            random.integers(0, 256, (32, 48, 3), np.uint8), number, number / fps
        )


def read_all(path):
    with Recording(path) as recording:
        topics = TOPICS if recording.header.upstream else [schema.SCENE]
        return [
            (entry, decoded.pixels.rgb(*entry.footage.working), recording.messages(entry, topics))
            for entry, decoded in recording.decoded()
        ]


def resealed(data, spans):
    """With each chunk's checksum made right again, as a forger would."""
    for span in spans:
        crc = zlib.crc32(data[span.offset : span.offset + span.size])
        struct.pack_into("<I", data, span.offset - 16, crc)
    return data


def spans_of(path):
    return chunks.Chunks(io.BytesIO(path.read_bytes())).found


def test_a_recording_of_the_first_release_opens():
    frames = read_all(STORED)
    assert [entry.picture.name for entry, _, _ in frames] == ["000000", "000001"]
    assert all(checksum(image) == entry.footage.checksum for entry, image, _ in frames)
    scenes = [messages["scene"] for _, _, messages in frames]
    assert zlib.crc32(b"".join(scene.labels.tobytes() for scene in scenes)) == 1843722905
    assert [scene.tracks.tolist() for scene in scenes] == [[1, 2, 3, 4, 5, 6], [1, 2, 3, 5, 4]]


def test_images_come_back_exactly_and_the_library_reads_the_file(record):
    path, images = record(noise(25))
    for entry, image, _ in read_all(path):
        np.testing.assert_array_equal(image, images.pop(entry.footage.number))
    assert not images
    with path.open("rb") as file:
        scenes = make_reader(file, validate_crcs=True).iter_messages(["scene"])
        assert [message.sequence for _, _, message in scenes] == list(range(25))


@pytest.mark.parametrize("closed", [True, False])
def test_seeking_in_an_hour_reads_little(record, monkeypatch, closed):
    path, images = record(noise(3600, fps=1), close=closed)
    read, sizes = chunks._read, []
    monkeypatch.setattr(chunks, "_read", lambda *a: sizes.append(a[2]) or read(*a))
    with Recording(path) as recording:
        assert recording.time_of(2718) == 2718
        entry, decoded = next(recording.decoded(2717.5))
    assert entry.index == 2718 and (decoded.pixels.rgb(48, 32) == images[2718]).all()
    assert 0 < sum(sizes) < path.stat().st_size / 50


def test_a_file_cut_anywhere_gives_its_whole_chunks_and_never_passes_as_whole(record, tmp_path):
    path, _ = record(noise(45))
    data, cut, spans = path.read_bytes(), tmp_path / "cut.mcap", spans_of(path)
    for size in range(0, spans[-1].offset + spans[-1].size, 4999):
        cut.write_bytes(data[:size])
        if size < spans[1].offset + spans[1].size:
            with pytest.raises(InputError):
                Recording(cut)
            continue
        with Recording(cut) as recording:
            assert recording.ending is None
            assert len(list(recording.entries())) == recording.frames >= 45 * size / len(data) - 12


def test_a_full_disk_loses_under_two_seconds(record, tmp_path):
    limits, taken = resource.getrlimit(resource.RLIMIT_FSIZE), []
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(DiskError, match=r"cannot write .*recording\.mcap"):
            record(taken.append(one) or one for one in noise(100))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    with Recording(tmp_path / "recording.mcap") as recording:
        assert recording.ending is None and taken[-1].time - 2 < recording.end < taken[-1].time


def test_a_missing_chunk_is_damage(record):
    path, _ = record(noise(45))
    data = bytearray(path.read_bytes())
    data[spans_of(path)[2].offset - 49] = 0x80  # now a record of an unknown kind
    path.write_bytes(data)
    with pytest.raises(InputError, match="frames are missing"):
        read_all(path)


def test_other_files_and_later_formats_are_named(tmp_path):
    path = tmp_path / "other"
    with pytest.raises(InputError, match="No such file"):
        Recording(path)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not a file"):
        Recording(tmp_path / "pipe")
    path.write_bytes(b"words" * 20)
    with pytest.raises(InputError, match="not a recording"):
        Recording(path)
    later = bytearray(STORED.read_bytes().replace(b'"format":1', b'"format":2'))
    path.write_bytes(resealed(later, spans_of(STORED)))
    with pytest.raises(InputError, match="has format 2"):
        Recording(path)


@pytest.mark.parametrize("name", ["../up", "/root", "a\0b", "a\n/b", ""])
def test_a_name_cannot_leave_its_folder(record, name):
    path, _ = record(replace(one, name=name) for one in noise(1))
    with pytest.raises(InputError, match=r"damaged.*name"):
        Recording(path)


def test_sizes_are_checked_before_allocation():
    bomb = zstandard.compress(bytes(50_000_000))
    tracemalloc.start()
    for shape in [(8, 8), (5000, 10_000), (2**40, 2**40)]:
        with pytest.raises(MalformedError):
            unpack(schema.Array(shape, bomb), "u1", 8, 8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


def test_messages_that_would_lead_a_kernel_astray_are_refused():
    def found(box=(0, 0, 4, 4), label=1):
        return Detections(np.array([box]), np.array([label]), np.array([0.5]))

    def restore(topic, message):
        return restorer.restore(topic, msgspec.msgpack.encode(store(message)))

    classes = [schema.Class("road", (0, 0, 0), False), schema.Class("car", (0, 0, 0), True)]
    restorer = Restorer(classes, 16, 8)
    restore("unary", Unary(np.zeros((2, 2, 4)), np.zeros((5, 1, 2))))
    restore("figures", Figures(found(), np.array([[0, 0, 4, 4]]), np.zeros(16)))
    for topic, message in [
        ("unary", Unary(np.zeros((3, 2, 4)), None)),
        ("unary", Unary(np.zeros((2, 4, 4)), None)),
        ("unary", Unary(np.zeros((2, 2, 4)), np.full((5, 1, 2), np.nan))),
        ("detections", found(box=(0, 0, 99, 4))),
        ("detections", found(box=(0, np.nan, 4, 4))),
        ("detections", found(label=2)),
        ("figures", Figures(found(), np.array([[0, 0, 4, 4]]), np.zeros(15))),
        ("figures", Figures(found(), np.array([[0, 6, 4, 10]]), np.zeros(16))),
    ]:
        with pytest.raises(MalformedError):
            restore(topic, message)


def test_fuzzed_recordings_are_read_or_refused_in_one_line(tmp_path):
    random, spans, path = np.random.default_rng(0), spans_of(STORED), tmp_path / "fuzzed.mcap"
    data = STORED.read_bytes()
    # Most bytes are compressed pixels, so aim at those that follow a field's name.
    fields = [at + 5 for at in range(len(data) - 16) if data[at : at + 4].isalpha()]
    fields += [span.offset - back for span in spans for back in range(1, 50)]
    refused = 0
    for turn in range(ROUNDS):
        fuzzed = bytearray(data)
        for _ in range(random.integers(1, 4)):
            at = random.choice(fields) if turn % 4 else random.integers(len(data) - 4)
            fuzzed[at + random.integers(4)] = random.choice(
                [0, 1, 0x7F, 0xFF, random.integers(256)]
            )
        path.write_bytes(resealed(fuzzed, spans) if turn % 8 else fuzzed)
        try:
            read_all(path)
        except InputError as error:
            refused += 1
            assert str(error).isprintable()
    assert ROUNDS / 4 < refused < ROUNDS
