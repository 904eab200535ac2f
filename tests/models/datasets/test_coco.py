import json

import pytest

from scenelabel.models.datasets.coco import CocoBoxes
from scenelabel.stream.errors import InputError

CLASSES = ["road", "car", "pedestrian", "Traffic_Cone"]
BOX = {"image_id": 5, "category_id": 1, "bbox": [20, 10, 40, 30]}


def dataset(file_name="a.jpg", category="car", box=BOX, **image):
    return {
        "images": [{"id": 5, "file_name": file_name} | image],
        "categories": [{"id": 1, "name": category}],
        "annotations": [box],
    }


@pytest.fixture
def read(tmp_path):
    def read(content, name="a", encoding="utf-8", classes=CLASSES):
        path = tmp_path / "boxes.json"
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding)
        boxes = CocoBoxes(path, classes)
        found = boxes.of(name, (200, 100), (100, 25))
        boxes.check_matched()
        return found

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_box_is_scaled_to_working_pixels(read, encoding):
    found = read(dataset(), encoding=encoding)
    assert found.boxes.tolist() == [[10, 2.5, 30, 10]]
    assert (found.classes.tolist(), found.scores.tolist()) == ([1], [1])


def test_boxes_drawn_on_a_scaled_copy_are_scaled_by_its_size(read):
    assert read(dataset(width=100, height=50)).boxes.tolist() == [[20, 5, 60, 20]]


@pytest.mark.parametrize(
    ("file_name", "name"),
    [
        ("images/A.JPG", "a"),
        ("C:\\data\\a.b.png", "a.b"),
        ("a.jpg", "a.jpg"),
        ("frame_000012.PNG", "000012"),
    ],
)
def test_frames_match_by_name_or_by_number(read, file_name, name):
    assert len(read(dataset(file_name), name).boxes) == 1


@pytest.mark.parametrize(
    ("category", "thing"), [("Person", 2), ("truck", 1), ("bus", 1), ("traffic cone", 3)]
)
def test_categories_map_by_name(read, category, thing):
    assert read(dataset(category=category)).classes.tolist() == [thing]


def test_a_class_of_the_same_name_beats_a_synonym(read):
    assert read(dataset(category="truck"), classes=["car", "truck"]).classes.tolist() == [1]


def test_a_results_list_has_cocos_ids_and_comes_best_first(read):
    results = [
        BOX | {"score": 0.25},
        BOX | {"score": 0.5, "category_id": 8, "bbox": [180, -8, 90, 28]},
        BOX | {"category_id": 18},  # a dog
        BOX | {"iscrowd": 1.0},
        BOX | {"bbox": [300, 0, 5, 5]},
        BOX | {"image_id": 6},
    ]
    found = read(results, "000005")
    assert found.boxes.tolist() == [[90, 0, 100, 5], [10, 2.5, 30, 10]]
    assert (found.classes.tolist(), found.scores.tolist()) == ([1, 2], [0.5, 0.25])


TWINS = [{"id": 5, "file_name": "x/a.jpg"}, {"id": 6, "file_name": "y/a.jpg"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "is not COCO JSON"),
        ("[" * 100_000, "is not COCO JSON"),
        ({"images": []}, "missing required field `annotations`"),
        ([BOX | {"bbox": [1, 2, 3]}], r"\$\[0\].bbox"),
        ([BOX | {"bbox": [1, 2, 3, float("nan")]}], "bbox"),
        ([BOX | {"score": 87}], "score"),
        ([BOX | {"category_id": 0}], "COCO's start at 1"),
        ([], "has no box of any of the classes"),
        (dataset(category="dog"), "has no box of any of the classes"),
        (dataset(box=BOX | {"image_id": 9}), "image 9, which it does not list"),
        (dataset(box=BOX | {"category_id": 9}), "unlisted category 9"),
        (dataset("b.jpg"), "matches no frame: it names none like a"),
        (dataset(width=100, height=200), "is 100x200, but the frame is 200x100"),
        (dataset() | {"images": TWINS}, "both x/a.jpg and y/a.jpg"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_in_one_line(read, content, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(content)
    assert "\n" not in str(error.value)
