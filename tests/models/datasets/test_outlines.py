import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as peer

from scenelabel.models.datasets.camvid import CLASSES
from scenelabel.models.datasets.runs import run_lengths
from scenelabel.models.datasets.shapes import Bitmap, Polygons

SHAPE = 20, 30
# An L, which is neither its box nor its own mirror image
CORNERS = [4, 2, 10, 2, 10, 12, 20, 12, 20, 16, 4, 16]
ELL = np.zeros(SHAPE, np.uint8)
ELL[2:16, 4:10] = ELL[12:16, 4:20] = 1


def runs_of(pixels):
    changes = np.flatnonzero(np.diff(pixels, prepend=0))
    return np.diff(changes, prepend=0, append=len(pixels)).tolist()


def compressed(mask):
    return {"size": mask.shape, "counts": peer.encode(np.asfortranarray(mask))["counts"].decode()}


def coco(*objects, size=SHAPE):
    """Each object is a class's name, a segmentation and perhaps other fields."""
    names = list(dict.fromkeys(name for name, *_ in objects))
    annotations = [
        {"image_id": 1, "category_id": names.index(name), "bbox": [4, 2, 16, 14]}
        | dict(*more, segmentation=given)
        for name, given, *more in objects
    ]
    return {
        "images": [{"id": 1, "file_name": "a.jpg", "height": size[0], "width": size[1]}],
        "categories": [{"id": number, "name": name} for number, name in enumerate(names)],
        "annotations": annotations,
    }


def cvat(*shapes):
    image = '<annotations><image name="a.jpg" width="30" height="20">{}</image></annotations>'
    return image.format("".join(shapes))


def polygon(label, corners, layer=0):
    points = ";".join(f"{x},{y}" for x, y in np.reshape(corners, (-1, 2)))
    return f'<polygon label="{label}" points="{points}" z_order="{layer}"/>'


def read(folder, name, content, classes=None):
    folder.images("images/a.jpg")
    folder.put(name, content)
    dataset, survey = folder.open(classes)
    return dataset, dataset.split("all")[0], survey


def painted(shape, size):
    shape.paint(labels := np.zeros(size, np.uint8), 1)
    return labels


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_polygons_are_filled_as_pycocotools_fills_them():
    """It rounds corners to fifths of a pixel, so pixels may differ only where an edge passes."""
    random, differing, total = np.random.default_rng(0), 0, 0
    for _ in range(200):
        parts = [random.uniform(-9, 70, 2 * random.integers(3, 9)).tolist() for _ in range(2)]
        theirs = peer.decode(peer.merge(peer.frPyObjects(parts, 45, 60)))
        wrong = np.argwhere(painted(Polygons(parts), (45, 60)) != theirs)
        corners = [np.array(part).view(complex) for part in parts]
        start, end = np.concatenate(corners), np.concatenate([np.roll(c, 1) for c in corners])
        across = ((wrong @ [1j, 1] + 0.5 + 0.5j)[:, None] - start) / (end - start)
        assert (abs(across.imag * (end - start)).min(1) < 0.3).all()
        differing, total = differing + len(wrong), total + theirs.sum()
    assert differing < 0.02 * total


def test_run_lengths_are_read_as_pycocotools_writes_them():
    random = np.random.default_rng(0)
    for _ in range(100):
        size = random.integers(1, 90, 2).tolist()
        mask = (random.random(size) < random.choice([0, 0.002, 0.5, 0.998, 1])).astype(np.uint8)
        counts = compressed(mask)["counts"]
        assert run_lengths(counts).tolist() == runs_of(mask.ravel("F").astype(int))
        np.testing.assert_array_equal(painted(Bitmap(counts, *size[::-1]), size), mask)


WINDOW = ", ".join(map(str, runs_of(ELL[2:16, 4:20].ravel())))
BITMAP = f'<mask label="cone" rle="{WINDOW}" left="4" top="2" width="16" height="14"/>'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", coco(("cone", [CORNERS]))),
        ("a.json", coco(("cone", CORNERS))),
        ("a.json", coco(("cone", [[4, 2, 10, 2, 10, 16, 4, 16], [4, 12, 20, 12, 20, 16, 4, 16]]))),
        ("a.json", coco(("cone", [[2 * one for one in CORNERS]]), size=(40, 60))),
        ("a.json", coco(("cone", compressed(ELL)))),
        ("a.json", coco(("cone", {"size": SHAPE, "counts": runs_of(ELL.ravel("F"))}))),
        ("a.xml", cvat(polygon("cone", CORNERS))),
        ("a.xml", cvat(BITMAP)),
        ("labels/a.txt", " ".join(map(str, [0, *np.divide(CORNERS, [30, 20] * 6)]))),
    ],
    ids=range(9),
)
def test_each_kind_of_outline_is_the_frames_mask(folder, name, content):
    dataset, item, survey = read(folder, name, content)
    np.testing.assert_array_equal(dataset.labels(item), ELL)
    assert survey.pixels.tolist() == [ELL.size - ELL.sum(), ELL.sum()]
    assert survey.boxes.tolist() == [0, 1]


def test_an_ellipse_is_an_outline(folder):
    shape = '<ellipse label="cone" cx="15" cy="10" rx="5" ry="11" rotation="90"/>'
    dataset, item, _ = read(folder, "a.xml", cvat(shape))
    y, x = np.indices(SHAPE) + 0.5
    np.testing.assert_array_equal(dataset.labels(item), np.hypot((x - 15) / 11, (y - 10) / 5) < 1)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", coco(("cone", []))),
        ("a.json", coco(("cone", [[]]))),
        ("a.json", coco(("cone", [[4, 2, 20, 2, 20, 16, 4, 16, 4, 2]]))),
        ("a.json", coco(("cone", [CORNERS]), ("bus", None))),
        ("labels/a.txt", "0 0.5 0.1 0.9 0.4 0.6 0.8 0.2 0.5"),
    ],
    ids=range(5),
)
def test_a_box_is_no_outline_however_it_is_written(folder, name, content):
    dataset, item, _ = read(folder, name, content)
    assert item.mask is None and len(dataset.boxes(item, bare=True)[0]) == 1


@pytest.mark.parametrize("name", ["road", "void"])
def test_four_corners_outline_what_is_no_thing(folder, name):
    slanted = [24, 0, 28, 0, 30, 20, 26, 20]
    objects = (name, [CORNERS]), (name, [slanted]), ("car", [[0, 0, 3, 0, 0, 3]])
    dataset, item, _ = read(folder, "a.json", coco(*objects))
    labels = dataset.labels(item)
    assert labels[10, 27] == labels[10, 5] != labels[19, 24] == 0


@pytest.mark.parametrize(("outlines", "boxes"), [(2, 1), (1, 2)])
def test_empty_frames_are_masks_unless_most_frames_have_boxes(folder, outlines, boxes):
    lines = ["", *["0 0.1 0.1 0.9 0.1 0.5 0.9"] * outlines, *["0 0.5 0.5 0.2 0.2"] * boxes]
    for number, line in enumerate(lines):
        folder.images(f"images/{number}.jpg")
        folder.put(f"labels/{number}.txt", line)
    assert bool(folder.open()[0].split("all")[0].mask) == (outlines > boxes)


def test_a_crowd_has_pixels_and_no_box(folder):
    dataset, item, survey = read(folder, "a.json", coco(("ped", compressed(ELL), {"iscrowd": 1})))
    np.testing.assert_array_equal(dataset.labels(item), ELL)
    assert not survey.boxes.any()


def test_upper_layers_and_then_small_objects_lie_on_top(folder):
    road, lid = [0, 0, 60, 0, 0, 40], [0, 0, 60, 0, 0, 5]
    shapes = polygon("void", lid, 1), polygon("car", CORNERS), polygon("road", road)
    dataset, item, _ = read(folder, "a.xml", cvat(*shapes))
    things = {one.name: one.thing for one in dataset.classes}
    assert things == {"background": False, "car": True, "road": False}
    assert dataset.labels(item)[[2, 8, 18], 5].tolist() == [255, 1, 2]


def test_outlines_are_scored_as_a_models_classes(folder):
    dataset, item, _ = read(folder, "a.json", coco(("bus", [CORNERS])), CLASSES)
    names = np.array([one.name for one in dataset.classes])
    np.testing.assert_array_equal(names[dataset.labels(item)], np.where(ELL, "car", "background"))
    assert set(dataset.counted_as) == {n for n, one in enumerate(CLASSES) if one.name != "car"}


def test_outlines_turn_with_their_photo(folder):
    (exif := Image.Exif())[0x112] = 6
    folder.images("images/a.jpg", exif=exif)
    folder.put("a.json", coco(("cone", [CORNERS])))
    dataset, _ = folder.open()
    np.testing.assert_array_equal(dataset.labels(dataset.split("all")[0]), np.rot90(ELL, -1))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (coco(("cone", [CORNERS[1:]])), "an x with no y"),
        (coco(("cone", "outline")), "a segmentation in image 1"),
        (coco(("cone", {"size": SHAPE, "counts": [5, 5]})), "a mask for a.jpg is damaged"),
        (coco(("cone", {"size": SHAPE, "counts": "é~~~~~~~~~~~~~~~0"})), "is damaged"),
        (coco(("cone", compressed(ELL.T)), ("bus", [])), "of 20x30 does not fit"),
        (coco(("cone", [CORNERS]), size=(40, 20)), "says 20x40 but a.jpg is 30x20"),
        (coco(("cone", [CORNERS]), size=(200_000, 300_000)), "too large"),
    ],
    ids=range(7),
)
def test_bad_outlines_are_refused(folder, content, cause):
    folder.images("images/a.jpg")
    folder.put("a.json", content)
    folder.refuses(cause)
