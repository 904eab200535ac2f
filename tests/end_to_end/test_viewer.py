"""`--view` through the command, and the outputs in a browser."""

import os
import re
import signal
import socket
from urllib.request import urlopen

import numpy as np
import pytest
from PIL import Image

COMPILING_MS = 280_000


def address_of(process):
    line = process.stderr.readline()
    assert line.startswith("Watch at http://127.0.0.1:"), line
    return line.split()[-1]


def test_a_viewed_run_needs_no_folder(start, finish, street, tmp_path):
    process = start("label", street / "test", "--view", "--frames", 2, cwd=tmp_path)
    with urlopen(address_of(process)) as response:
        assert b"<title>scenelabel" in response.read()
    out, complaints = finish(process)
    assert "2 frames" in out
    assert not complaints
    assert not list(tmp_path.iterdir())


def test_a_port_in_use_is_one_line_and_nothing_is_written(start, finish, street, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        view = "--view", "--view-address", port
        _, [line] = finish(start("label", street / "test", *view, "--out", tmp_path / "out"), 2)
    assert line.endswith(f"port {port}: address already in use")
    assert not list(tmp_path.iterdir())


@pytest.mark.integration
def test_in_a_terminal_a_short_run_waits_for_its_page(start, street, page, expect):
    screen, terminal = os.openpty()
    process = start("label", street / "test/00.png", "--view", stderr=terminal)
    os.close(terminal)
    with os.fdopen(screen, errors="replace") as lines:
        address = next(lines).split()[-1]
        assert any("Waiting for the page" in line for line in lines)
        page.goto(address)
        expect(page.locator("#status")).to_have_text("Finished")
        expect(page.locator("#place")).to_contain_text("frame 0 ")
        assert process.wait(60) == 0


@pytest.mark.integration
def test_the_page_shows_what_was_saved(start, finish, street, tmp_path, page, expect):
    process = start("label", street / "test", "--view", "--out", tmp_path)
    page.goto(address_of(process))
    expect(page.locator("#status")).to_have_text("Finished", timeout=COMPILING_MS)
    finish(process)
    expect(page.locator("#place")).to_contain_text(re.compile("frame 21 .* 750.422"))
    expect(page.locator("#nodes .row")).to_have_count(7)
    mask = np.asarray(Image.open(tmp_path / "masks/21.png"))
    texts = page.locator("#legend .number").all_inner_texts()
    shown = [float(text[:-1]) if text[0].isdigit() else 0 for text in texts]
    assert shown == pytest.approx([100 * np.mean(mask == k) for k in range(len(shown))], abs=0.3)
    page.keyboard.press("5")
    expect(page.locator("figure p")).to_have_text([""] * 4)


@pytest.mark.integration
def test_the_demos_overlay_plays_to_its_end(start, finish, tmp_path, page):
    finish(start("demo", "--out", tmp_path / "demo"))
    (tmp_path / "play.html").write_text('<video muted src="demo/overlay.mp4"></video>')
    page.goto((tmp_path / "play.html").as_uri())
    page.evaluate("document.querySelector('video').play()")
    page.wait_for_function("document.querySelector('video').ended")
    video = page.locator("video")
    facts = video.evaluate("video => [video.videoWidth, video.videoHeight, video.duration]")
    assert facts == pytest.approx([1280, 720, 4], abs=0.01)
    assert video.evaluate("video => video.getVideoPlaybackQuality().totalVideoFrames") == 120


@pytest.mark.integration
def test_a_replay_steps_and_seeks(start, finish, street, tmp_path, page, expect):
    finish(start("label", street / "test", "--fps", 30, "--save", "recording", "--out", tmp_path))
    process = start("replay", tmp_path / "recording.mcap", "--view")
    page.goto(address_of(process))
    expect(page.locator("#status")).to_have_text("Paused")  # it has played to its end
    for key, number in (("ArrowLeft", 20), ("Home", 0), ("ArrowRight", 1), ("End", 21)):
        page.keyboard.press(key)
        expect(page.locator("#place")).to_contain_text(f"frame {number} ")
    page.keyboard.press("1")
    expect(page.locator("figure p")).to_have_text("Not in this recording")
    process.send_signal(signal.SIGINT)
    expect(page.locator("#play")).to_be_disabled()
    assert not finish(process)[1]
