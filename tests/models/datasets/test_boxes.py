import pytest

from scenelabel.models.datasets.camvid import CLASSES

BOXES = [("cone", 3, 4, 15, 10), ("person", 0, 10, 30, 20)]
YOLO = "1 0.3 0.35 0.4 0.3\n\n0 0 0.5 1 0.5 0.5 1.1\n"
VOC = """<annotation><filename>old.jpg</filename><size><width>30</width><height>20</height></size>
<object><name>cone</name><part><name>tip</name><bndbox><xmin>9</xmin></bndbox></part>
<bndbox><xmin>4</xmin><ymin>5</ymin><xmax>15.0</xmax><ymax>10</ymax></bndbox></object>
<object><name>person</name>
<bndbox><xmin>0</xmin><ymin>11</ymin><xmax>30</xmax><ymax>20</ymax></bndbox></object></annotation>"""
CVAT = """<annotations><image name="a.jpg" width="30" height="20">
<box label="cone" xtl="6" ytl="1" xbr="12" ybr="13" rotation="90"/><tag label="day"/>
<polygon label="person" points="0,10;30,10;15,20"/></image></annotations>"""

TRACKS = """<annotations><meta><job><size>3</size><start_frame>7</start_frame>
<frame_filter>step=5</frame_filter></job>
<original_size><width>60</width><height>40</height></original_size></meta>
<track label="cone"><ellipse frame="12" cx="18" cy="14" rx="6" ry="12" rotation="90"/></track>
<track label="person"><box frame="12" outside="0" xtl="0" ytl="20" xbr="60" ybr="40"/>
<box frame="17" outside="1" xtl="0" ytl="20" xbr="60" ybr="40"/></track></annotations>"""


def coco(name="a.jpg", size=(60, 40)):
    """Drawn on a copy of twice the size."""
    boxes = [(7, [6, 8, 24, 12], 0), (1, [0, 20, 60, 20], 0), (1, [0, 0, 9, 9], 1)]
    return {
        "images": [{"id": 1, "file_name": name, "width": size[0], "height": size[1]}],
        "categories": [{"id": i, "name": n} for i, n in [(0, "all"), (1, "person"), (7, "cone")]],
        "annotations": [
            {"image_id": 1, "category_id": label, "bbox": box, "iscrowd": crowd}
            for label, box, crowd in boxes
        ],
    }


@pytest.mark.parametrize(
    ("image", "files"),
    [
        ("images/a.jpg", {"annotations.json": coco("C:\\photos\\A.JPG")}),
        ("train2017/a.jpg", {"annotations/instances_train2017.json": coco()}),
        ("train/a.jpg", {"train/_annotations.coco.json": coco()}),
        ("JPEGImages/a.jpg", {"Annotations/a.xml": VOC, "labelmap.txt": "item {\nid: 1\n}"}),
        ("a.jpg", {"a.xml": VOC.encode("utf-16")}),
        ("images/a.jpg", {"boxes/task.xml": CVAT}),
        ("images/frame_000012.PNG", {"annotations.xml": TRACKS}),
        ("images/a.jpg", {"labels/a.txt": YOLO, "labels/classes.txt": "person\r\ncone\r\n"}),
        ("obj_train_data/a.jpg", {"obj_train_data/a.txt": YOLO, "obj.names": "person\ncone"}),
        ("images/train/a.jpg", {"labels/train/a.txt": YOLO, "data.yaml": "names: [person, cone]"}),
        ("val/images/a.jpg", {"val/labels/a.txt": YOLO, "x.yaml": "names: {1: cone, 0: person}"}),
        ("images/a.jpg", {"images/a.txt": YOLO, "classes.csv": "id,name\n0,person\n1,cone"}),
        ("images/a.jpg", {"images/a.xml": VOC, "images/a.txt": "0 0.5 0.5 1 1"}),
    ],
)
def test_each_format_in_its_usual_places(folder, image, files):
    folder.images(image)
    for name, content in files.items():
        folder.put(name, content)
    assert list(folder.boxes().values()) == [BOXES]
    dataset, survey = folder.open()
    assert dataset.classes[0].name == "background" and survey.boxes.tolist() == [0, 1, 1]
    assert [one.thing for one in dataset.classes] == [False, True, True]
    assert list(folder.boxes(CLASSES).values()) == [[("pedestrian", 0, 10, 30, 20)]]


def test_frames_have_a_mask_or_boxes_or_both(folder):
    folder.images(*(f"images/{name}.jpg" for name in "abcd"))
    folder.put("classes.csv", "id,name\n0,road\n1,cone\n2,person\n3,bus\n")
    for name in "ab":
        folder.put(f"masks/{name}.png", folder.bands(0, 1))
    for name, content in {"b": VOC, "c": VOC, "d": "<annotation/>"}.items():
        folder.put(f"boxes/{name}.xml", content)
    assert folder.boxes() == {"all/a": None, "all/b": BOXES, "all/c": BOXES, "all/d": []}
    assert [one.thing for one in folder.open()[0].classes] == [False, True, True, True]
    folder.put("classes.csv", "id,name,thing\n0,road,\n1,cone,1\n3,bus,0\n")
    dataset, survey = folder.open()
    assert [one.thing for one in dataset.classes] == [False, True, False]
    assert "Boxes of none of the classes are left out: person" in survey.notes
    (folder.root / "classes.csv").unlink()
    folder.refuses("name the masks' classes in classes.csv")


def test_a_tracked_video_s_frames_may_have_no_objects(folder):
    folder.images(*(f"images/frame_{number:06}.png" for number in (7, 12, 17)))
    folder.put("annotations.xml", TRACKS)
    assert list(folder.boxes().values()) == [[], BOXES, []]
    folder.images("images/frame_000008.png")
    folder.refuses(r"no mask or boxes: \S+frame_000008.png$")


@pytest.mark.parametrize("place", ["obj_{}_data", "images/{}"])
def test_each_split_s_yolo_files_go_by_its_own_names(folder, place):
    for split, listed in {"Train": "cone\nbus", "Validation": "bus\ncone"}.items():
        folder.images(f"{place.format(split)}/a.jpg")
        folder.put(f"{place.format(split)}/a.txt", "0 0.5 0.5 1 1")
        folder.put(f"{place.format(split)}/classes.txt", listed)
    assert folder.boxes() == {"train/a": [("cone", 0, 0, 30, 20)], "val/a": [("bus", 0, 0, 30, 20)]}


def test_one_name_in_two_splits(folder):
    folder.images("images/train/a.jpg", "images/val/a.jpg")
    path = folder.put("annotations/val.json", coco())
    assert folder.boxes() == {"val/a": BOXES}
    path.unlink()
    folder.put("annotations/all.json", coco("train/a.jpg"))
    assert folder.boxes() == {"train/a": BOXES}
    folder.put("annotations/all.json", coco())
    folder.refuses("could be")


def test_splits_of_one_folder_by_file_or_list(folder):
    folder.images("images/a.jpg", "images/b.jpg")
    folder.put("annotations/train.json", coco("a.jpg"))
    folder.put("annotations/val.json", coco("b.jpg"))
    assert folder.boxes() == {"train/a": BOXES, "val/b": BOXES}
    folder.put("ImageSets/Main/test.txt", "a\n")
    assert folder.boxes() == {"train/b": BOXES, "test/a": BOXES}


def test_cocos_files_for_absent_splits_are_not_read(folder):
    folder.images("val2017/a.jpg")
    for name, image in {"instances_val": "a", "instances_train": "b", "captions_val": "c"}.items():
        folder.put(f"annotations/{name}2017.json", coco(image))
    assert folder.boxes() == {"val/a": BOXES}


def test_images_with_no_yolo_file_are_left_out_by_name(folder):
    folder.images("images/a.jpg", "images/b.jpg")
    folder.put("labels/a.txt", YOLO)
    dataset, survey = folder.open()
    assert [one.name for one in dataset.classes] == ["background", "class 0", "class 1"]
    assert len(dataset.split("all")) == 1 and "b.jpg" in survey.notes[0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.json": coco("b.jpg")}, r"Labels with no image: b.jpg in \S+a.json"),
        ({"a.json": coco(size=(40, 60))}, "says 40x60 but a.jpg is 30x20"),
        ({"a.json": "{"}, "not COCO JSON"),
        ({"a.json": {"shapes": []}}, "no known format"),
        ({"a.json": coco(), "b.json": coco(size=(30, 20))}, "different boxes"),
        ({"boxes/a.xml": VOC, "boxes/b.xml": VOC}, r"labels with no image: \S+b.xml"),
        ({"boxes/a.xml": VOC[:-4]}, "not Pascal VOC or CVAT"),
        ({"boxes/a.xml": VOC.replace("15.0", "nan")}, "nan is not a number"),
        ({"labels/a.txt": YOLO, "labels/b.txt": ""}, r"labels with no image: \S+b.txt"),
        ({"labels/a.txt": "0 9 7 12 6"}, "line 1: YOLO's coordinates run from 0 to 1"),
        ({"labels/a.txt": "0 0.1 0.2"}, "line 1: it is not YOLO's"),
        ({"labels/a.txt": YOLO, "classes.txt": "person"}, r"class 1 is not in \S+classes.txt"),
        ({"labels/a.txt": YOLO, "data.yaml": "names: [a"}, "data.yaml"),
        ({"labels/a.txt": ""}, "no image in"),
    ],
)
def test_bad_boxes_are_refused(folder, files, cause):
    folder.images("images/a.jpg")
    for name, content in files.items():
        folder.put(name, content)
    folder.refuses(cause)


def test_yolo_numbers_are_not_taken_for_the_masks_ids(folder):
    folder.images("images/a.jpg")
    folder.put("masks/a.png", folder.bands(0, 1))
    folder.put("classes.csv", "id,name\n0,road\n1,car\n")
    folder.put("labels/a.txt", "0 0.5 0.5 1 1")
    folder.refuses("list YOLO's classes in classes.txt")
    folder.put("classes.txt", "car")
    assert folder.boxes() == {"all/a": [("car", 0, 0, 30, 20)]}
