import base64
import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from scenelabel.launch.evaluation import report, reportfile
from scenelabel.launch.evaluation.worst import KEPT, LONGEST_SIDE, Worst
from scenelabel.models.datasets.colours import spare_colour
from scenelabel.models.datasets.dataset import Item
from scenelabel.models.datasets.metrics import Confusion
from scenelabel.models.labelclass import LabelClass
from scenelabel.stream.errors import InputError

HOSTILE = '"><img src=x onerror=alert(1)>路'


@pytest.fixture
def made(tmp_path):
    """The page for 9 frames of stripes. In frame n, the top n tenths are labelled one class on."""

    def made(count):
        names = [HOSTILE, *(f"class {number}" for number in range(1, count)), "absent"]
        classes = [LabelClass(name, spare_colour(index)) for index, name in enumerate(names)]
        Image.new("RGB", (800, 100), "teal").save(image := tmp_path / "frame.png")
        truth = np.tile((np.arange(800) * count // 800).astype(np.uint8), (100, 1))
        confusion, worst = Confusion(names), Worst()
        for tenths in (3, 8, 0, 1, 7, 2, 6, 5, 4):
            labels = truth.copy()
            labels[: 10 * tenths] = (labels[: 10 * tenths] + 1) % count
            confusion.add(truth, labels)
            worst.add(Item(f"{HOSTILE} {tenths}", image, image), truth, labels)
        facts = {HOSTILE: HOSTILE}
        return report.page(HOSTILE, facts, classes, 9, confusion.scores(), worst.cases), worst

    return made


def test_only_the_worst_frames_are_kept_and_at_a_small_size(made, tmp_path):
    page, worst = made(2)
    assert [case.wrong for case in worst.cases] == [80, 70, 60, 50, 40, 30][:KEPT]
    assert sorted(worst.cases[0].mistakes) == [(0, 1, 40), (1, 0, 40)]
    files = re.findall(r'src="data:image/\w+;base64,([^"]+)"', page)
    pictures = [Image.open(io.BytesIO(base64.b64decode(file))).convert("RGB") for file in files]
    assert [picture.size for picture in pictures] == [(LONGEST_SIDE, 80)] * 4 * KEPT
    _, truth, ours, errors = pictures[:4]
    assert (truth.getpixel((9, 9)), ours.getpixel((9, 9))) == (spare_colour(0), spare_colour(1))
    assert errors.getpixel((9, 9))[0] > 240 > errors.getpixel((9, 75))[0]
    assert "<img src=x" not in page and str(tmp_path) not in page


def test_void_counts_neither_for_nor_against_a_frame():
    worst, item = Worst(), Item("a", Path(), Path())
    worst.add(item, np.full((2, 2), 255, np.uint8), np.zeros((2, 2), np.uint8))
    worst.add(
        item, np.array([[255, 255], [0, 1]], np.uint8), np.array([[0, 0], [0, 255]], np.uint8)
    )
    assert [(case.wrong, case.mistakes) for case in worst.cases] == [(50, [(1, 255, 50)])]


def test_a_report_replaces_only_a_report_that_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my-set-val-report.html").write_text("mine")
    for name in ("my-set-val-2-report.html", "my-set-val-3-report.html"):
        assert reportfile.write(reportfile.new_path("my set, val"), report.MARK) == Path(name)
    assert reportfile.write(Path(name), report.MARK + "new").read_text().endswith("new")
    for taken in ("my-set-val-report.html", "."):
        with pytest.raises(InputError, match="is not a report"):
            reportfile.write(Path(taken), report.MARK)
    assert Path("my-set-val-report.html").read_text() == "mine"


@pytest.mark.integration
@pytest.mark.parametrize(("count", "width"), [(2, 400), (100, 1400)])
def test_a_browser_shows_it_all_from_the_one_file(made, page, tmp_path, count, width):
    path, asked = reportfile.write(tmp_path / "report.html", made(count)[0]), []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(path.as_uri())
    assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
    assert page.inner_text("h1") == page.text_content("#classes tbody th") == HOSTILE
    assert page.locator("#headline dd").all_inner_texts() == ["42.86", "60.00", "60.00", "9"]
    assert "left out of the means: absent." in page.inner_text("p")
    assert page.locator("#matrix tbody td").count() == count * count
    assert page.get_attribute("#matrix .miss", "title") == f"{HOSTILE} → class 1: 40.0%"
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert widths == [LONGEST_SIDE] * 4 * KEPT
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for scheme, bright in ("light", True), ("dark", False):
        page.emulate_media(color_scheme=scheme)
        corner = Image.open(io.BytesIO(page.screenshot())).convert("L").getpixel((2, 2))
        assert (corner > 128) == bright
