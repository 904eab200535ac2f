"""Forged recordings, through the whole command."""

import copy
import io
import json
import random
from dataclasses import replace
from pathlib import Path

import msgpack
import msgspec
import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

from scenelabel.launch.cli import main
from scenelabel.stream.recording.reader import Recording
from scenelabel.stream.recording.schema import STANDING, Ending, Standing
from scenelabel.stream.recording.writer import Recorder

STORED = Path(__file__).parents[2] / "stream/recording/street-format-1.mcap"
ROUNDS = 60
ODD = [None, True, 0, 1, -1, 7, 255, 4000, 2**31, 2**53, 0.5, 1e9, b"", b"\xff" * 40, [], {}]
ODD += [
    "",
    "..",
    "../escaped",
    "\x1b[2J\0",
    "x" * 280,
    "teacher",
    json.loads("[" * 400 + "]" * 400),
]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 4)):
            yield from places(value[key], (*path, key))


@pytest.fixture
def forge(tmp_path):
    """Writes the stored recording with one value changed, and every checksum right."""
    stored = [
        (
            channel.topic,
            message,
            (json.loads if channel.message_encoding == "json" else msgpack.loads)(message.data),
        )
        for _, channel, message in make_reader(io.BytesIO(STORED.read_bytes())).iter_messages(
            log_time_order=False
        )
    ]

    def forge(chance):
        path, victim = tmp_path / "forged.mcap", chance.choice([0, 1, *range(len(stored))])
        writer = Writer(str(path), compression=CompressionType.NONE)
        writer.start("scenelabel")
        channels = {topic: writer.register_channel(topic, "", 0) for topic, _, _ in stored}
        for index, (topic, message, value) in enumerate(stored):
            if index == victim:
                owner = value = copy.deepcopy(value)
                *way, key = chance.choice(list(places(value))[1:])
                for step in way:
                    owner = owner[step]
                owner[key] = chance.choice(ODD)
            as_json = topic in ("header", "ending")
            data = json.dumps(value, default=str).encode() if as_json else msgpack.dumps(value)
            if topic == "ending":
                writer.flush()
            writer.add_message(channels[topic], message.log_time, data, 0, message.sequence)
            if topic == "header":
                writer.flush()
        writer.finish()
        return path

    return forge


def test_forged_recordings_write_only_their_outputs_or_end_in_one_line(
    forge, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("scenelabel.launch.cli.ONE_THREAD", {})  # it would outlast the test
    monkeypatch.chdir(tmp_path)
    chance, statuses = random.Random(0), []
    for turn in range(ROUNDS):
        words = ["replay", str(forge(chance)), "--out", "out", "--overwrite"]
        statuses.append(main([*words, "--from", "detector" if turn % 2 else "visualiser"]))
        lines = capsys.readouterr().err.splitlines()
        assert all(line.isprintable() and len(line) < 1000 for line in lines), lines
        assert sum(line.startswith("scenelabel:") for line in lines) == bool(statuses[-1])
        assert {path.name for path in tmp_path.iterdir()} <= {"out", "forged.mcap"}
        assert not list(tmp_path.glob("out/*.png"))
    assert set(statuses) == {0, 2}


def test_a_rerun_that_finds_more_tracks_reuses_no_id_after_a_resume(tmp_path, monkeypatch):
    def resumed(entry):  # at the second frame, by a run that had found nothing
        standing = Standing(min(entry.index, 1), 0, 0)
        return replace(entry, stored=entry.stored | {STANDING: msgspec.msgpack.encode(standing)})

    monkeypatch.setattr("scenelabel.launch.cli.ONE_THREAD", {})
    monkeypatch.chdir(tmp_path)
    with Recording(STORED) as stored:
        Recorder(Path("a.mcap"), stored.header, map(resumed, stored.entries())).close(
            Ending(True, 0)
        )
    assert main(["replay", "a.mcap", "--out", "out", "--from", "crf", "--save", "objects"]) == 0
    lines = map(json.loads, Path("out/objects.jsonl").read_text().splitlines())
    before, after, *_ = ([one["track"] for one in line["objects"]] for line in lines)
    assert max(before) < min(after)
