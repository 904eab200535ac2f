import io
import random
import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, pairwise
from unittest.mock import Mock

import av
import numpy as np
import pytest
from PIL import Image

from scenelabel.nodes.feed import open_feed
from scenelabel.nodes.job import Clip
from scenelabel.stream.control import Waiting
from scenelabel.stream.errors import InputError
from scenelabel.stream.seam import Seam
from scenelabel.stream.video import live
from scenelabel.stream.video.address import address_of
from scenelabel.stream.video.decoded import Decoded


def frames_of(feed, pause=0.0):
    for item in feed:
        if isinstance(item, Decoded):
            yield item
            time.sleep(pause)


def shade(decoded):
    return round(decoded.pixels.rgb(16, 16).mean() / 2)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """Frame n of 120 is grey 2n, at 100 frames a second."""
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    with av.open(path, "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", 100, {"g": "10", "qp": "4"})
        stream.width, stream.height = 64, 48
        for number in range(120):
            image = np.full((48, 64, 3), 2 * number, np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return path


@pytest.fixture
def server(clip, tmp_path):
    """Serves the clip, and an MJPEG camera that hangs up, shows a file, then comes back larger.

    /length and /no-length are the test's own clip.mp4. It ignores Range.
    """
    sizes = [(64, 48), None, (96, 64)]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                if self.path.endswith("length"):
                    data = (tmp_path / "clip.mp4").read_bytes()
                    self.answer("Content-Length" if self.path == "/length" else "Age", len(data))
                    self.wfile.write(data)
                elif self.path == "/clip.mp4" or (sizes[:1] == [None] and not sizes.pop(0)):
                    self.answer("Content-Length", clip.stat().st_size)
                    self.wfile.write(clip.read_bytes())
                elif self.path == "/camera" and sizes:
                    self.answer("Content-Type", "multipart/x-mixed-replace;boundary=next")
                    self.film(sizes.pop(0))
                else:
                    self.send_error(404)

        def answer(self, *header):
            self.send_response(200)
            self.send_header(*header)
            self.end_headers()

        def film(self, size):
            for number in range(10, 70):
                Image.new("RGB", size, (2 * number,) * 3).save(jpeg := io.BytesIO(), "JPEG")
                head = (
                    f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
                )
                self.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
                time.sleep(0.015)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("served", [False, True])
def test_a_paced_file_gives_its_newest_frame_once(served, clip, server):
    source = Clip(f"http://{server}/clip.mp4") if served else Clip(str(clip), paced=True)
    frames = list(frames_of(open_feed(source)[0], pause=0.05))
    assert frames[-1].number == 119 and len(frames) < 60
    assert all(a.number < b.number for a, b in pairwise(frames))
    for frame in frames:
        assert abs(shade(frame) - frame.number) <= 1
        assert frame.arrived - frame.time == pytest.approx(frames[0].arrived - frames[0].time)
    assert time.monotonic() >= frames[-1].arrived


def test_a_paced_file_begins_at_its_first_frame_however_late_that_is_taken(clip, monkeypatch):
    monkeypatch.setattr(threading.Thread, "start", threading.Thread.run)
    feed, _ = open_feed(Clip(str(clip), paced=True, end=0.05))
    assert [frame.number for frame in frames_of(feed)] == [0, 4]


@pytest.mark.parametrize("told", ["length", "no-length"])
def test_an_index_that_the_server_cannot_seek_past_is_named(told, film, server):
    noise = np.random.default_rng(0).integers(0, 256, (30, 128, 128, 3), np.uint8)
    film(list(noise), options={"qp": "0", "preset": "ultrafast"})
    with pytest.raises(InputError, match="its index comes last, and the server takes no Range"):
        open_feed(Clip(f"http://{server}/{told}"))


def test_a_served_file_that_is_cut_off_is_not_blamed_on_its_index(clip, server, tmp_path):
    with av.open(clip) as container:
        first = next(container.demux())
    (tmp_path / "clip.mp4").write_bytes(clip.read_bytes()[: first.pos + first.size // 2])
    with pytest.raises(InputError, match="damaged before the first frame"):
        open_feed(Clip(f"http://{server}/length"))


def test_a_lost_stream_comes_back_with_no_black_or_repeated_frame(server, monkeypatch):
    monkeypatch.setattr(live, "FIRST_PAUSE", 0.02)
    frames, causes, feed = [], set(), open_feed(Clip(f"http://me:secret@{server}/camera"))[0]
    for item in feed:
        if isinstance(item, Waiting):
            causes.add(item.cause)
            if "404" in item.cause:
                break
        else:
            frames.append(item)
    # Or its thread would go on calling that port, and FFmpeg, during the other tests.
    monkeypatch.setattr(live, "Container", Mock(side_effect=EOFError))
    with pytest.raises(EOFError):
        list(feed)
    assert (frames[0].number, frames[0].time) == (0, 0)
    assert all(a.number < b.number and a.time < b.time for a, b in pairwise(frames))
    seen = [(frame.pixels.size, frame.pixels.planes[0].mean()) for frame in frames]
    assert seen == sorted(set(seen)) and min(grey for _, grey in seen) >= 20
    assert {size for size, _ in seen} == {(64, 48), (96, 64)}
    assert "secret" not in str(causes)


@pytest.mark.parametrize("start", [None, 0.055])
@pytest.mark.parametrize("kept", [0, 3, 25, 38, 40])
def test_a_file_takes_up_at_its_seam(kept, start, clip):
    source = Clip(str(clip), start=start, every=3)
    whole = [(one.number, one.time, shade(one)) for one in open_feed(source)[0]]
    rest = open_feed(source, Seam(0, kept, min(kept, 2)))[0]
    assert [(one.number, one.time, shade(one)) for one in rest] == whole[max(kept - 2, 0) :]


def test_duration_bounds_a_file(clip):
    feed, _ = open_feed(Clip(str(clip), start=0.5, duration=0.03))
    assert [one.number for one in islice(feed, 9)] == [50, 51, 52]


def test_a_refusal_and_its_traceback_hold_no_password(server):
    clip = Clip(f"http://me:secret@{server}/nothing?pwd=secret")
    with pytest.raises(InputError, match="404") as refusal:
        open_feed(clip)
    assert "secret" not in "".join(traceback.format_exception(refusal.value)) + repr(clip)


def test_no_password_survives_in_a_name():
    generator = random.Random(0)
    forms = [
        "rtsp://me:{}@cam:554/main",
        "RTSP://me:{}@cam/main?channel=1",
        "rtsp:/me:{}@cam/main",
        "rtps://me:{}@cam",
        " http://cam/video.cgi?user=me&pwd={}",
    ]
    for _ in range(3000):
        marks = generator.choices("Z@/#?:%= &[\n", k=generator.randrange(5))
        url = generator.choice(forms).format(f"Z{''.join(marks)}Z")
        try:
            shown = Clip(url).title
        except InputError as error:
            shown = str(error)
        assert "Z" not in shown, url
    assert Clip("rtsp://me:pw@cam:554/main").title == "rtsp://cam:554/main"
    assert "Z" not in Clip("rtsp://cam/user=me&password=Z&channel=1.sdp").title


def test_a_number_is_a_camera_unless_a_file_has_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").mkdir()
    assert str(address_of("0")) == "/dev/video0"
    assert address_of("1") is address_of("0005") is None


def test_a_camera_is_asked_for_its_size_and_rate(monkeypatch):
    asked = []

    def refuse(target, mode, kind, container_options, **_):
        asked.append((target, kind, container_options))
        raise av.FFmpegError(22, "Invalid argument")

    monkeypatch.setattr(av, "open", refuse)
    with pytest.raises(InputError, match=r"cannot read /dev/video7: Invalid argument"):
        open_feed(Clip("7", size="1280x720", fps=30))
    wanted = {"video_size": "1280x720", "framerate": "30"}
    assert asked == [
        ("/dev/video7", "v4l2", wanted | {"input_format": "mjpeg"}),
        ("/dev/video7", "v4l2", wanted),
    ]


@pytest.mark.parametrize("password", ["p@ss/w0rd", "w0rd#1", "w0rd?"])
def test_a_password_that_could_pass_for_a_host_is_refused(password):
    with pytest.raises(InputError, match="%2F") as caught:
        address_of(f"rtsp://me:{password}@127.0.0.1/main")
    assert "w0rd" not in str(caught.value)
