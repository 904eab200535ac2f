import csv

import numpy as np
import pytest
from PIL import Image

from scenelabel.models.datasets.camvid import CLASSES, standard_split
from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.models.labelclass import LabelClass
from scenelabel.stream.errors import InputError

TABLE = "id,name\n0,grass\n1,cone\n"
CAMVID = {
    "Child": (192, 128, 64),
    "LaneMkgsDriv": (128, 0, 192),
    "Sky": (128, 128, 128),
    "Truck_Bus": (192, 128, 192),
    "Void": (0, 0, 0),
}
WIDE = ["car", "truck", "traffic light", "traffic sign", "sky"]
GROUPED = [None, "road", "sky", "car", None]
FRAMES = {"0001TP_008520": "train", "0016E5_07959": "val", "0001TP_008550": "test"}


def names(dataset):
    return {split: [item.name for item in items] for split, items in dataset.splits.items()}


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("{}/a.png", "{}annot/a.png"),
        ("CamVid/{}/a.png", "CamVid/{}annot/a.png"),
        ("images/{}/a.JPG", "masks/{}/A.PNG"),
        ("{}/Images/a.jpg", "{}/Masks/a_mask.png"),
        ("{}/a.jpg", "{}/masks/a.jpg.png"),
        ("{}/images/a.jpg", "{}/labels/a-label.tif"),
        ("{}_images/a.jpg", "{}_masks/a.png"),
        ("{}/a.jpg", "{}/a_mask.png"),
    ],
)
def test_splits_either_way_round(folder, image, mask):
    folder.put("classes.csv", TABLE)
    for split, bands in {"train": (0, 1), "valid": (1, 0)}.items():
        folder.images(image.format(split))
        folder.put(mask.format(split), folder.bands(*bands))
    dataset, _ = folder.open()
    assert names(dataset) == {"train": ["a"], "val": ["a"]}
    assert [dataset.labels(dataset.split(split)[0])[0, 0] for split in ("train", "valid")] == [0, 1]
    with pytest.raises(InputError, match="has no test split, only train, val"):
        dataset.split("test")


def test_segnet_has_camvids_classes(folder):
    folder.images("test/a.png")
    folder.put("testannot/a.png", folder.bands(0, 10, 11))
    assert folder.read() == {"a": ["sky", "bicyclist", None]}
    dataset, survey = folder.open()
    assert dataset.classes == CLASSES and "read as CamVid's 11" in survey.notes[0]


def test_clutter_is_ignored_and_names_come_in_natural_order(folder):
    for name in ("10", "9", "day/9"):
        folder.images(f"images/{name}.jpg")
        folder.put(f"masks/{name}.png", folder.bands(0, 1))
    for name in ("images/._9.jpg", "masks/Thumbs.db", "masks/__MACOSX/9.png", "images/notes.txt"):
        folder.put(name, b"\0\5\26\7")
    folder.put("scores.json", "")
    (folder.root / "images/loop").symlink_to(folder.root / "images")
    assert names(folder.open()[0]) == {"all": ["9", "10", "day/9"]}


@pytest.mark.parametrize(
    ("images", "masks"), [("images", "labels"), ("701_StillsRaw_full", "LabeledApproved_full")]
)
def test_original_camvid(folder, images, masks):
    lines = (f"{r} {g} {b}\t\t{name}\r\n" for name, (r, g, b) in CAMVID.items())
    folder.put("label_colors.txt", "".join(lines))
    for name in FRAMES:
        folder.images(f"{images}/{name}.png")
        folder.put(f"{masks}/{name}_L.png", folder.bands(*CAMVID.values()))
    assert names(folder.open()[0]) == {split: [name] for name, split in FRAMES.items()}
    assert folder.read() == dict.fromkeys(FRAMES, GROUPED)
    rows = zip(["person", "paint", "sky", "car", "void"], CAMVID.values(), strict=True)
    folder.put(
        "classes.csv", "name,r,g,b\n" + "".join(f"{n},{r},{g},{b}\n" for n, (r, g, b) in rows)
    )
    assert folder.read()["0016E5_07959"] == ["person", "paint", "sky", "car", None]


@pytest.mark.parametrize(("name", "mixed"), [("0001TP_008520", True), ("0001TP_008550", False)])
def test_kaggle_camvid(folder, name, mixed):
    lines = (f"{name} , {r}, {g},{b} \n" for name, (r, g, b) in CAMVID.items())
    folder.put("CamVid/class_dict.csv", "name, r, g, b\n" + "".join(lines))
    folder.images(f"CamVid/test/{name}.png")
    folder.put(f"CamVid/test_labels/{name}_L.png", folder.bands(*CAMVID.values()))
    assert folder.read() == {name: GROUPED}
    assert any("inflated" in note for note in folder.open()[1].notes) == mixed


def test_fastai_camvid(folder):
    folder.put("codes.txt", "\n".join(CAMVID))
    folder.put("valid.txt", "0016E5_07959.png\n")
    for name in FRAMES:
        folder.images(f"images/{name}.png")
        folder.put(f"labels/{name}_P.png", folder.bands(*range(5)))
    assert folder.read() == dict.fromkeys(FRAMES, GROUPED)
    assert names(folder.open()[0]) == {split: [name] for name, split in FRAMES.items()}
    folder.put("valid.txt", "0001TP_008550.png\n")
    own = {"train": ["0001TP_008520", "0016E5_07959"], "val": ["0001TP_008550"]}
    assert names(folder.open()[0]) == own
    folder.put("valid.txt", "lost.png\n")
    folder.refuses("missing: lost.png")


@pytest.mark.parametrize(
    "kinds",
    [("color", "labelIds", "instanceIds"), ("color", "labelTrainIds"), ("color", "instanceIds")],
)
def test_cityscapes(folder, kinds):
    colours = [(102, 102, 156, 255), (0, 0, 0, 255), (0, 0, 70, 255), (152, 251, 152, 255)]
    masks = {
        "labelIds": folder.bands(12, 1, 27, 27, 22),
        "labelTrainIds": folder.bands(3, 255, 14, 14, 9),
        "color": folder.bands(*colours[:3], *colours[2:]),
        "instanceIds": folder.bands(12, 26, 27000, 27001, 22, dtype=np.uint16),
    }
    for split in ("val", "test"):
        folder.images(f"leftImg8bit_trainvaltest/leftImg8bit/{split}/ulm/ulm_0_19_leftImg8bit.png")
        folder.put(f"gtFine/{split}/ulm/ulm_0_19_gtFine_polygons.json", {"objects": []})
        for kind in kinds:
            folder.put(f"gtFine/{split}/ulm/ulm_0_19_gtFine_{kind}.png", masks[kind])
    dataset, _ = folder.open()
    assert len(dataset.classes) == 19 and sum(one.thing for one in dataset.classes) == 8
    assert list(folder.read().values()) == [["wall", None, "truck", "terrain"]]
    assert list(folder.read(CLASSES).values()) == [["building", None, "car", None]]
    cars = [("car", 12, 0, 18, 20), ("car", 18, 0, 24, 20)] if "instanceIds" in kinds else None
    assert list(folder.boxes(CLASSES).values()) == [cars]
    with pytest.raises(InputError, match="no labels for its test split"):
        dataset.split("test")


def test_kitti(folder):
    folder.images("training/image_2/0_10.png", "testing/image_2/0_10.png")
    folder.put("training/semantic/0_10.png", folder.bands(7, 11, 24))
    instances = folder.bands(7 * 256, 11 * 256 + 1, 24 * 256 + 1, dtype=np.uint16)
    folder.put("training/instance/0_10.png", instances)
    assert folder.read() == {"0_10": ["road", "building", "person"]}
    assert folder.boxes() == {"all/0_10": [("person", 20, 0, 30, 20)]}


def test_kitti_with_a_label_map(folder):
    folder.images("image_2/0.jpg")
    folder.put("semantic_rgb/0.png", folder.bands((1, 2, 3), (4, 5, 6)))
    folder.put("label_map.csv", "cityscapes_id,name,r,g,b,camvid11\n7,road,1,2,3,11\n9,lot,4,5,6,3")
    assert folder.read() == folder.read(CLASSES) == {"0": [None, "road"]}


def test_a_models_classes_are_matched_by_name(folder):
    folder.images("images/a.png")
    folder.put("masks/a.png", folder.bands(0, 1, 2))
    folder.put("classes.csv", "id,name\n0,Person\n1,cone\n2,Traffic_Light\n")
    assert folder.read(CLASSES) == {"a": ["pedestrian", None, "sign"]}
    assert "Read as void: cone" in folder.open(CLASSES)[1].notes
    model = [LabelClass(name, (0, 0, 0)) for name in ("background", "cone")]
    assert folder.read(model) == {"a": ["background", "cone", "background"]}
    folder.refuses("are not the model's", [LabelClass(name, (0, 0, 0)) for name in "ab"])


def test_unpaired_files_and_wrong_sizes_are_named(folder):
    folder.put("classes.csv", TABLE)
    folder.images(*(f"images/{number}.png" for number in range(6)))
    folder.put("masks/0.png", np.zeros((10, 15), np.uint8))
    orphan = folder.put("masks/x.png", folder.bands(0))
    folder.refuses(r"no mask or boxes: \S+1.png, \S+2.png, \S+3.png and 2 more; .*image: \S+x.png$")
    orphan.unlink()
    for number in range(1, 6):
        folder.put(f"masks/{number}.png", folder.bands(0))
    folder.refuses(r"sizes differ: \S+0.png is 15x10 but 0.png is 30x20$")
    folder.put("masks/0_mask.png", folder.bands(0))
    folder.refuses(r"both \S+0.png and \S+0_mask.png belong to")


def test_roboflows_masks_and_tables_lie_among_the_images(folder):
    for split in ("train", "valid"):
        folder.images(f"{split}/{split}_jpg.rf.1f.jpg")
        folder.put(f"{split}/{split}_jpg.rf.1f_mask.png", folder.bands(2, 0))
        folder.put(f"{split}/_classes.csv", "Pixel Value, Class\n0, background\n1, bus\n2, cone")
    assert list(folder.read().values()) == [["cone", "background"]] * 2
    folder.put("valid/_classes.csv", "Pixel Value, Class\n0, background\n1, cone\n2, bus")
    folder.refuses(r"train/_classes.csv and \S+valid/_classes.csv differ")


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("labelmap.txt", "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncar:128,0,0::\n"),
        ("class_names.txt", "_background_\ncar"),
    ],
)
def test_voc_masks_as_cvat_and_labelme_export_them(folder, table, text):
    mask = Image.fromarray(folder.bands(1, 0))
    mask.putpalette([0, 0, 0, 128, 0, 0])
    for name in ("a", "a.1"):
        folder.images(f"JPEGImages/{name}.jpg")
        folder.put(f"SegmentationClass/{name}.png", mask)
    folder.put(table, text)
    folder.put("ImageSets/Segmentation/Validation.txt", "a.1\n")
    assert names(folder.open()[0]) == {"train": ["a"], "val": ["a.1"]}
    assert folder.read(CLASSES)["a"] == ["car", "background"]


@pytest.mark.parametrize("line", ["./images/y/a.jpg", "C:\\set\\y\\a.png masks\\x\\b.png", "y/a"])
def test_lists_name_images_by_path_and_spare_pictures_are_no_split(folder, line):
    for name in ("x/a", "y/a"):
        folder.images(f"images/{name}.jpg", "test/new.jpg")
        folder.put(f"masks/{name}.png", folder.bands(0, 1))
    folder.put("val.txt", line)
    assert names(folder.open()[0]) == {"train": ["x/a"], "val": ["y/a"]}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("car sign", {"truck": "car", "traffic light": "traffic sign"}),
        ("car truck sky", {}),
        ("car background", {"truck": "car"} | dict.fromkeys(WIDE[2:], "background")),
    ],
)
def test_classes_that_the_masks_lack_count_as_those_that_include_them(folder, rows, expected):
    folder.images("images/a.png")
    folder.put("masks/a.png", folder.bands(0, 1))
    folder.put("classes.csv", "\n".join(["name", *rows.split()]))
    dataset, _ = folder.open([LabelClass(name, (0, 0, 0)) for name in WIDE])
    known = [one.name for one in dataset.classes]
    assert {known[ours]: known[true] for ours, true in dataset.counted_as.items()} == expected


def test_what_is_no_dataset_is_refused(folder):
    folder.refuses("does not exist")
    folder.images("images/a.png")
    folder.refuses("is not a dataset")
    for name in "ab":
        folder.images(f"{name}/images/a.png", f"{name}/masks/a.png")
    folder.refuses("several datasets")


def test_real_camvid_splits_follow_from_names(data):
    splits = open_dataset(data / "camvid").splits
    assert [len(items) for items in splits.values()] == [367, 101, 233]
    assert all(standard_split(i.name) == split for split, items in splits.items() for i in items)


def test_real_32_colours_agree_with_the_11_class_masks(data):
    original, segnet = open_dataset(data / "camvid-original"), open_dataset(data / "camvid")
    small = {item.name: item for item in segnet.split("val")}
    for item in original.split("val"):
        assert np.mean(original.labels(item)[1::2, 1::2] == segnet.labels(small[item.name])) > 0.97


def test_real_kitti_reads_as_its_label_map_says(data):
    table = np.full((256, 256, 256), 255, np.uint8)
    for row in csv.DictReader((data / "kitti/label_map.csv").read_text().splitlines()):
        if row["camvid11"] != "11":
            table[int(row["r"]), int(row["g"]), int(row["b"])] = int(row["camvid11"])
    dataset = open_dataset(data / "kitti", CLASSES)
    for item in dataset.split("all"):
        truth = table[*np.asarray(Image.open(item.mask)).transpose(2, 0, 1)]
        assert (dataset.labels(item) == truth).all()
