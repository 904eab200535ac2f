from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from scenelabel.models.datasets import legend
from scenelabel.models.datasets.camvid import CLASSES
from scenelabel.models.datasets.masks import Runs
from scenelabel.stream.outputs.folder import Run, write_run
from scenelabel.stream.outputs.masks import MaskWriter

RED, GREEN, BLUE, BLACK, WHITE = (200, 0, 0), (0, 200, 0), (0, 0, 200), (0, 0, 0), (255, 255, 255)
TABLE = "id,name,r,g,b\n0,a,200,0,0\n1,b,0,200,0\n2,c,0,0,200\n"
IDS = "id,name\n0,a\n1,b\n2,c\n"
TWO = "id,name\n0,a\n1,b\n"


def grey(*levels):
    return [(level,) * 3 for level in levels]


def fill(folder, table, *masks):
    """A mask is its bands, or a dict from its bands' palette indices to their colours."""
    if table:
        folder.put("classes.csv", table)
    for number, mask in enumerate(masks):
        folder.images(f"images/{number}.png")
        if isinstance(mask, dict):
            image = Image.fromarray(folder.bands(*mask))
            image.putpalette([part for index in range(256) for part in mask.get(index, BLACK)])
        elif isinstance(mask, np.ndarray):
            image = mask
        else:
            image = folder.bands(*mask, dtype=np.uint16 if np.max(mask) > 255 else np.uint8)
        folder.put(f"masks/{number}.png", image)


def test_runs_agree_with_the_pixels():
    pixels = np.random.default_rng(0).integers(0, 9, (5, 4)).repeat(2, 0).repeat(2, 1) * 300
    runs = Runs(pixels)
    assert (runs.paint(runs.keys) == pixels).all()
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(pixels, 1, "edge"), (3, 3))
    for key, count, box, solid in zip(
        runs.keys, runs.counts(), runs.boxes(), runs.solid(), strict=True
    ):
        ys, xs = np.nonzero(pixels == key)
        assert [count, *box] == [len(xs), xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
        assert solid == (windows == key).all((2, 3)).any()


@pytest.mark.parametrize(
    ("table", "masks", "expected"),
    [
        pytest.param(TABLE, [[2, 0, 255]], "ca-", id="ids"),
        pytest.param("id,name\n700,b\n7,a\n", [[700, 7, 65535]], "ba-", id="16 bits"),
        pytest.param("id,name\n0,a\n255,b\n", [[255, 0]], "ba", id="255 as a class"),
        pytest.param(TWO, [[255, 0]], "ba", id="binary"),
        pytest.param(TWO, [np.arange(600).reshape(20, 30) % 30 < 9], "ba", id="1 bit"),
        pytest.param(TWO + "2,void", [[255, 0]], "ba", id="binary, with a row for void"),
        pytest.param(TWO, [[255, 0], [0, 1]], "-a", id="two classes and void"),
        pytest.param(TWO, [{0: WHITE, 1: BLACK}], "ba", id="binary palette"),
        pytest.param(TABLE, [[BLUE, RED, BLACK]], "ca-", id="RGB"),
        pytest.param(TABLE + "3,d,0,0,0", [[BLUE, BLACK]], "cd", id="black as a class"),
        pytest.param(TABLE, [[BLACK], [RED]], "-", id="all black among colours"),
        pytest.param(TABLE, [grey(0), grey(1, 2)], "a", id="all black among ids"),
        pytest.param(TABLE, [grey(2, 0, 255)], "ca-", id="ids saved as RGB"),
        pytest.param(TABLE, [[(*BLUE, 255), (*RED, 0), (*RED, 99)]], "c-a", id="RGBA"),
        pytest.param(TABLE, [[(*BLUE, 0), (*RED, 0)]], "ca", id="unused alpha"),
        pytest.param("name,r,g,b\na,9,9,9\nb,99,99,99", [[99, 9]], "ba", id="colours as grey"),
        pytest.param(TABLE, [{2: BLUE, 0: RED, 255: BLACK}], "ca-", id="palette"),
        pytest.param(TABLE, [{0: BLUE, 1: RED, 2: BLACK}], "ca-", id="sorted palette"),
        pytest.param(TABLE, [{0: BLACK}, {0: BLUE}], "-", id="sorted palette, all black"),
        pytest.param(TABLE, [{0: BLACK, 2: (1, 2, 3)}], "ac", id="foreign palette"),
        pytest.param(TABLE + "3,d,0,0,0", [{1: BLACK, 2: BLACK}], "bc", id="blank palette"),
        pytest.param(IDS, [dict(enumerate(grey(2, 1)))], "cb", id="ids in a sorted palette"),
        pytest.param(IDS, [dict(enumerate(grey(0, 128, 255)))], "abc", id="grey palette"),
        pytest.param(TABLE, [[1, 2], [RED, BLUE]], "bc", id="ids beside colours"),
        pytest.param("id,name\n0,Unlabeled\n1,a\n2,b\n3,A", [[0, 1, 2, 3]], "-aba", id="merged"),
    ],
)
def test_each_way_of_storing_a_mask(folder, table, masks, expected):
    fill(folder, table, *masks)
    assert "".join(name or "-" for name in folder.read()["0"]) == expected


@pytest.mark.parametrize(
    ("masks", "expected"),
    [
        ([[7, 26, 255], [300, 7]], ["class 7", "class 26", "class 255"]),
        ([[7, 26, 255]], ["class 7", "class 26", None]),
        ([[0, 128, 255]], ["class 0", "class 128", "class 255"]),
        ([grey(255, 0)], ["foreground", "background"]),
        ([[RED, BLACK], [BLUE]], ["#c80000", "background"]),
        ([{3: RED, 0: BLUE, 255: WHITE}], ["class 3", "class 0", None]),
        ([{0: RED, 1: BLUE}, {0: BLUE}], ["#c80000", "#0000c8"]),
    ],
)
def test_masks_with_no_table_give_the_classes_and_read_alike_for_their_model(
    folder, masks, expected
):
    fill(folder, None, *masks)
    assert folder.read()["0"] == expected
    assert folder.read(folder.open()[0].classes) == folder.read()


@pytest.mark.parametrize(
    ("table", "masks", "cause"),
    [
        (TABLE, [[0, 9], [9, 1]], r"2 masks have .*classes.csv: id 9 in \S+0.png\."),
        ("id,name\n1,a\n2,b", [[0, 1]], "id 0 in"),
        (TABLE, [[RED, (1, 2, 3)]], r"colour \(1, 2, 3\) in"),
        (IDS, [[RED, BLUE]], r"colour \(200, 0, 0\) in"),
        (TABLE, [{0: (1, 2, 3)}, {0: RED}], r"colour \(1, 2, 3\) in"),
        (TABLE + "3,d,200,0,0", [[RED]], "the colour of both a and d"),
        (TABLE, [np.arange(600, dtype=np.uint16).reshape(20, 30)], "1 mask has"),
        (None, [[4]], "needs 2 to 255 classes"),
        ("name\n" + "\n".join(map(str, range(256))), [[0]], "gives 256"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_unknown_values_are_named(folder, table, masks, cause):
    fill(folder, table, *masks)
    folder.refuses(cause)


@pytest.mark.parametrize("table", [TABLE, None])
def test_stray_pixels_become_void_and_are_counted(folder, table):
    mask = folder.bands(RED, GREEN)
    mask[3, 4:7] = 9, 8, 7
    fill(folder, table, mask)
    dataset, survey = folder.open()
    assert (survey.stray, survey.void, sorted(survey.pixels)[-2:]) == (3, 3, [297, 300])
    assert (dataset.labels(dataset.split("all")[0])[3, 4:7] == 255).all()
    assert any("read as void: 3 in" in note for note in survey.notes)


def test_a_binary_mask_may_have_a_soft_edge(folder):
    mask = folder.bands(0, 255)
    mask[:3, 14] = 1, 90, 200
    fill(folder, TWO, mask)
    assert folder.read() == {"0": ["a", "b"]} and folder.open()[1].stray == 3


def test_jpeg_and_damaged_masks_are_refused(folder):
    fill(folder, TWO, [0, 1])
    path = folder.put("masks/0.png", folder.bands(0, 1), format="JPEG")
    folder.refuses("is a JPEG")
    fill(folder, TWO, [0, 1])
    path.write_bytes(path.read_bytes()[:50])
    folder.refuses("cannot read")
    cv2.imwrite(str(path), folder.bands(*grey(0, 1), dtype=np.uint16))
    folder.refuses("16-bit colours")


@pytest.mark.parametrize("orientation", range(5, 9))
@pytest.mark.parametrize("drawn", ["upright", "as stored"])
def test_labels_follow_a_turned_photo(folder, orientation, drawn):
    exif, stored = Image.Exif(), np.zeros((20, 30), np.uint8)
    exif[0x0112], stored[2:6, 3:12] = orientation, 1
    folder.images("images/a.jpg", exif=exif)
    turned = folder.put("turned.png", stored, exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(turned)))

    def box(mask):
        ys, xs = np.nonzero(mask)
        return xs.min(), ys.min(), xs.max() + 1, ys.max() + 1

    mask = upright if drawn == "upright" else stored
    folder.put("classes.csv", TWO)
    folder.put("masks/a.png", mask)
    folder.put(
        "annotations.xml",
        '<annotations><image name="a.jpg" height="{}" width="{}"><box label="b" xtl="{}" ytl="{}"'
        ' xbr="{}" ybr="{}"/></image></annotations>'.format(*mask.shape, *box(mask)),
    )
    dataset, _ = folder.open()
    assert np.array_equal(dataset.labels(dataset.split("all")[0]), upright)
    assert folder.boxes() == {"all/a": [("b", *box(upright))]}


def test_labelled_results_are_a_dataset(folder):
    folder.images("images/a.jpg")
    writer = MaskWriter(folder.root / "masks", [one.colour for one in CLASSES])
    writer.write(SimpleNamespace(name="a", width=30, height=20), folder.bands(3, 255, 8))
    assert folder.read(CLASSES) == {"a": ["road", None, "car"]}
    write_run(folder.root, Run(version="1", settings={}, model={}, classes=CLASSES))
    assert folder.read() == {"a": ["road", None, "car"]}
    assert folder.open()[0].classes == CLASSES


@pytest.mark.parametrize(
    ("table", "rare", "usual", "expected"),
    [
        (TWO, [0, 255], [0], ["a", "b"]),
        (TABLE, [BLACK, GREEN], [BLACK], [None, "b"]),
        (TWO, [255, 1], [0, 255], [None, "b"]),
    ],
)
def test_a_class_in_one_mask_of_many_is_read(folder, monkeypatch, table, rare, usual, expected):
    monkeypatch.setattr(legend, "SAMPLE", 1)
    for place in range(3):
        fill(folder, table, *(rare if number == place else usual for number in range(3)))
        assert folder.read()[str(place)] == expected


@pytest.mark.parametrize("colours", [(RED, GREEN), (GREEN, RED)])
def test_a_palette_whose_indices_and_colours_disagree_is_named(folder, colours):
    fill(folder, TABLE, dict(enumerate(colours)))
    named = [note for note in folder.open()[1].notes if "by colour" in note and "0.png" in note]
    assert bool(named) == (colours[0] != RED)
