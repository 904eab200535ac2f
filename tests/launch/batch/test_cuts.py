import numpy as np
import pytest

from scenelabel.launch.batch.cuts import LONGEST, cut
from scenelabel.launch.batch.tasks import Span
from scenelabel.stream.video.keys import Index
from scenelabel.stream.video.selection import Key


def index(frames, keys, rate=30):
    return Index(frames, rate, [Key(int(number), 0, 0) for number in keys])


@pytest.mark.parametrize("seed", range(40))
def test_shares_keep_each_wanted_frame_once_and_warm_up_from_a_key_frame(seed):
    random = np.random.default_rng(seed)
    frames, every = int(random.integers(1, 30_000)), int(random.choice([1, 1, 2, 7]))
    keys = np.cumsum(random.integers(1, random.choice([3, 250, 9000]), frames))
    spans = cut(index(frames, keys[keys < frames], random.choice([10, 30, 240])), every)
    kept = [range(span.first, span.stop or frames, every) for span in spans]
    assert all(kept)
    assert [number for share in kept for number in share] == list(range(0, frames, every))
    for span in spans[1:]:
        assert 0 <= span.begin - span.key.number < every
        assert 24 <= len(range(span.begin, span.first, every)) <= 48


def test_an_hour_has_even_shares():
    lengths = np.diff([span.first for span in cut(index(108_000, range(30, 108_000, 30)), 1)])
    assert len(lengths) == 59
    assert np.abs(lengths - LONGEST).max() <= 30


def test_shares_come_in_pairs():
    videos = [index(frames, range(30, frames, 30)) for frames in (900, 1200, 1500, 19_000)]
    assert [len(cut(video, 1)) for video in videos] == [2, 4, 4, 10]


def test_a_short_video_or_one_with_a_single_key_frame_stays_whole():
    assert cut(index(599, range(10, 599, 10)), 1) == cut(index(9000, []), 1) == [Span()]
