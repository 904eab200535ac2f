import math
import threading
import time
from types import SimpleNamespace

from scenelabel.launch.replay.deck import Deck
from scenelabel.launch.replay.player import Played


class Frames:
    """A player of 100 frames, ten a second."""

    start, end = 0.0, 9.9

    def __init__(self):
        self.recording = self

    def time_of(self, index):
        return min(max(index, 0), 99) / 10

    def play(self, start):
        for index in range(100):
            if index / 10 >= start:
                entry = SimpleNamespace(index=index, footage=SimpleNamespace(time=index / 10))
                yield Played(entry, {}, 0)


def test_no_frame_comes_before_it_is_due():
    began = time.monotonic()
    arrivals = [time.monotonic() - began for _ in Deck(Frames(), speed=40)]
    assert len(arrivals) == 100
    assert all(arrival >= index / 400 for index, arrival in enumerate(arrivals))


def test_pause_step_and_seek():
    deck = Deck(Frames(), math.inf, stays=True)
    frames = (played.entry.index for played in deck)

    def after(control, value):
        control(value)
        return next(frames)

    assert after(deck.pause, True) == 0
    assert [after(deck.step, 2), next(frames), after(deck.step, -1)] == [1, 2, 1]
    assert [after(deck.seek, 5.05), after(deck.step, 30), after(deck.step, -500)] == [51, 81, 0]

    threading.Timer(0.05, deck.seek, [9.7]).start()
    assert next(frames) == 97  # nothing came while it was paused
    assert [after(deck.pause, False), next(frames)] == [98, 99]

    def play_again():
        while not deck.paused:  # the end pauses it
            time.sleep(0.01)
        deck.pause(False)

    threading.Thread(target=play_again, daemon=True).start()
    assert next(frames) == 0
    deck.stop()
    assert list(frames) == []
