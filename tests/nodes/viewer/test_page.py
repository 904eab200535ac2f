"""The page in headless Chromium."""

import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from scenelabel.nodes.viewer.server import Stats, Viewer

pytestmark = pytest.mark.integration

GREY, TINTED_SKY = (100, 100, 100), (50, 50, 150)
PIXEL_IS = """([x, y, colour]) => {
    const canvas = document.querySelector("canvas");
    const pen = canvas.getContext("2d");
    const { data } = pen.getImageData(x * canvas.width, y * canvas.height, 1, 1);
    return colour.every((value, channel) => Math.abs(data[channel] - value) <= 2);
}"""


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def see(page, x, y, colour):
    until(lambda: page.evaluate(PIXEL_IS, [x, y, colour]))


def point(page, x, y):
    box = page.locator("canvas").bounding_box()
    page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
    return page.locator("#pointer")


@pytest.fixture
def viewer(classes, parts, page):
    with Viewer(classes, title="<b>drive</b>.mp4") as viewer:
        viewer.show(parts())
        page.goto(viewer.url)
        see(page, 0.9, 0.1, TINTED_SKY)
        yield viewer


def test_the_slider_and_the_legend_change_the_overlay(viewer, page, expect):
    expect(page.locator("#legend .number")).to_have_text(["25.0%", "67.2%", "6.3%"])
    page.locator("#opacity").fill("100")
    see(page, 0.9, 0.1, (0, 0, 200))
    page.get_by_role("button", name="sky").click()
    see(page, 0.9, 0.1, GREY)
    see(page, 0.9, 0.5, (0, 200, 0))
    page.get_by_role("button", name="sky").click(modifiers=["Shift"])
    see(page, 0.9, 0.1, (0, 0, 200))
    see(page, 0.9, 0.5, GREY)
    page.get_by_text("Show all").click()
    see(page, 0.9, 0.5, (0, 200, 0))


def test_a_box_is_drawn_with_its_track(viewer, page):
    see(page, 0.17, 0.495, (230, 140, 140))  # the tag, above the box's corner
    page.evaluate("() => { CanvasRenderingContext2D.prototype.fillText = (t) => window.tag = t }")
    page.locator("#opacity").fill("100")
    until(lambda: page.evaluate("window.tag") == "car 7")
    page.get_by_label("Tracks").uncheck()
    see(page, 0.17, 0.495, (0, 200, 0))


def test_the_pointer_reads_each_view(viewer, page, expect):
    expect(point(page, 0.5, 0.995)).to_have_text("unlabelled")
    expect(point(page, 0.25, 0.6)).to_have_text("cartrack 7 · score 0.75")
    for key, text in (("2", "carscore 0.75"), ("3", "carfigure 0.80")):
        page.keyboard.press(key)
        expect(page.locator("#pointer")).to_have_text(text)
    page.get_by_label("Unary").first.check()
    expect(page.locator("#legend .number")).to_have_text(["50.0%", "50.0%", "–"])  # noqa: RUF001
    expect(point(page, 0.5, 0.4)).to_have_text("sky")


def test_names_stay_text(viewer, page, expect, classes, parts):
    viewer.show(parts(1, name="<u>still</u>"))
    expect(page.locator("#place")).to_contain_text("<u>still</u>")
    expect(page.locator("#title")).to_have_text("<b>drive</b>.mp4")
    expect(page.locator("#legend bdi")).to_have_text([label.name for label in classes])
    expect(point(page, 0.9, 0.5)).to_have_text(classes[1].name)


def test_the_meters_follow_the_run(viewer, page, expect, parts):
    for number in range(100):
        usage = {"reader": (0.002 * number, 1e7), "crf": (0.005 * number, 1e7)}
        viewer.show(parts(number), Stats(number / 25 - 0.04, number / 25, usage, 12))
    expect(page.locator("dd")).to_have_text(["25.0 fps", "40 ms", "12"])
    expect(page.locator("#nodes .row")).to_have_text(["reader2.0 ms", "crf5.0 ms"])


@pytest.mark.parametrize("window", [(1280, 720), (340, 640)])
def test_any_frame_fits_any_window(viewer, page, expect, parts, window):
    page.set_viewport_size({"width": window[0], "height": window[1]})

    def fits(aspect):
        box, room = (page.locator(name).bounding_box() for name in ("canvas", "#stage"))
        spare = [room[side] - box[side] for side in ("width", "height")]
        return -1 < min(spare) < 4 and box["width"] / box["height"] == pytest.approx(aspect, 0.02)

    for width, height in ((64, 160), (256, 64)):
        viewer.show(parts(1, width, height))
        until(lambda aspect=width / height: fits(aspect))
        assert page.evaluate("document.documentElement.scrollWidth") == window[0]


def test_a_replay_has_a_transport_bar(classes, page, expect, parts, controls):
    with Viewer(classes, controls=controls) as viewer:
        viewer.show({name: parts(100)[name] for name in ("picture", "image", "scene")})
        page.goto(viewer.url)
        expect(page.locator("#clock")).to_have_text("0:10.00 / 1:02.00")
        page.get_by_role("button", name="Pause").click()
        expect(page.locator("#status")).to_have_text("Paused")
        page.keyboard.press("Space")
        expect(page.locator("#status")).not_to_have_text("Paused")
        page.get_by_label("Step forward").click()
        page.locator("#seek").fill("30")
        for key in ("ArrowLeft", "Shift+ArrowRight", "Home", "+", "5"):
            page.keyboard.press(key)
        expect(page.locator("#speed")).to_have_value("2")
        assert controls.moves == [
            ("step", 1),
            ("seek", 30),
            ("step", -1),
            ("seek", 15),
            ("seek", 2),
        ]
        expect(page.locator("figure p")).to_have_text([*["Not in this recording"] * 3, ""])
        page.locator("#speed").select_option("0.25")
        until(lambda: controls.speed == 0.25)
    expect(page.locator("#play")).to_be_disabled()


def test_the_last_frame_stays_after_the_end(classes, page, expect, parts):
    with Viewer(classes) as viewer:
        page.goto(viewer.url)
        expect(page.locator("#legend .row")).to_have_count(3)
        expect(page.locator("#notice")).to_have_text("Waiting for the first frame")
        expect(page.locator("#transport")).to_be_hidden()
        viewer.show(parts(8))
    expect(page.locator("#status")).to_have_text("Finished")
    expect(page.locator("#place")).to_contain_text("frame 8")
    page.keyboard.press("1")
    see(page, 0.9, 0.4, TINTED_SKY)


def test_the_page_needs_nothing_more_once_it_has_connected(classes, page, expect):
    """A short run ends at that moment, and the fixture fails on any later request."""

    def serve(viewer):
        viewer.opened.wait(20)
        viewer.__exit__(None)

    for _ in range(10):
        viewer = Viewer(classes).__enter__()
        run = Thread(target=serve, args=[viewer])
        run.start()
        page.goto(viewer.url)
        expect(page.locator("#status")).to_have_text("Finished")
        assert page.locator("#logo").evaluate("logo => logo.decode().then(() => true)")
        run.join()


def test_a_lost_connection_is_shown_and_mended(viewer, page, expect, parts):
    page.evaluate("""() => {
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function () { WebSocket.prototype.send = send; this.close(); };
        window.notices = [];
        const notice = document.getElementById("notice");
        const watcher = new MutationObserver(() => notices.push(notice.textContent));
        watcher.observe(notice, { childList: true });
    }""")
    page.keyboard.press("1")
    until(lambda: "connection was lost" in "".join(page.evaluate("notices")))
    viewer.show(parts(4))
    expect(page.locator("#place")).to_contain_text("frame 4")
    expect(page.locator("#notice")).to_be_hidden()


@pytest.fixture
def other_site(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_another_site_gets_nothing_even_with_the_address(viewer, browser, other_site):
    other = browser.new_page()
    other.goto(other_site)
    script = """(url) => {
        const works = (thing, event) => new Promise((done) => {
            thing.addEventListener(event, () => done(true));
            thing.addEventListener("error", () => done(false));
        });
        const frame = Object.assign(document.createElement("iframe"), { src: url });
        const style = Object.assign(document.createElement("link"), { href: url + "style.css" });
        style.rel = "stylesheet";
        return Promise.all([
            works(new WebSocket(url.replace("http", "ws") + "frames"), "open"),
            works(document.head.appendChild(style), "load"),
            fetch(url, { mode: "no-cors" }).then(() => true, () => false),
            works(document.body.appendChild(frame), "load"),
        ]);
    }"""
    assert other.evaluate(script, viewer.url)[:3] == [False] * 3
    assert other.frames[1].locator("#stage").count() == 0
    other.close()
