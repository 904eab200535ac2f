import configparser
import json
import shutil
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from scenelabel.launch.cli import _parser
from scenelabel.launch.export import command
from scenelabel.models.datasets.coco import CocoBoxes
from scenelabel.models.labelclass import LabelClass
from scenelabel.stream.errors import InputError
from scenelabel.stream.messages import Detections, Picture, Scene
from scenelabel.stream.outputs.folder import Run, write_run
from scenelabel.stream.outputs.masks import MaskWriter
from scenelabel.stream.outputs.objects import ObjectWriter
from scenelabel.stream.outputs.resume import fingerprint

CLASSES = [
    LabelClass("road", (1, 2, 3)),
    LabelClass("car", (4, 5, 6), True),
    LabelClass('piéton, "à pied"', (7, 8, 9), True),
]
NAMES = [label.name for label in CLASSES]
IMAGES = ["a1.jpg", "a2.JPG", "a3.png", "a10.png", "a11.bmp", "b é.png"]
LABELLED = (1, 3, 5)  # as with --start and --every. The first has no objects.


def export(*words):
    command.run(_parser("export").parse_args(["export", "run-labelled", *words]))


def coco(*words):
    export("--format", "coco", "--overwrite", *words)
    return json.loads(Path("run-coco.json").read_text("utf-8"))


def named(*words):
    return [(one["file_name"], one["width"], one["height"]) for one in coco(*words)["images"]]


def scene(number, objects):
    random = np.random.default_rng(number)
    instances = random.integers(0, objects + 1, (6, 8), np.uint8).repeat(3, 0).repeat(4, 1)
    boxes = np.sort(random.uniform(0, 1, (objects, 2, 2)), 1).reshape(-1, 4) * (32, 18, 32, 18)
    scores = np.linspace(0.9, 0.6, objects, dtype=np.float32)
    found = Detections(boxes.astype(np.float32), np.array([1, 2, 1][:objects], np.uint8), scores)
    return Scene(instances % 3, instances, found, np.arange(objects) + 7, None)


@pytest.fixture
def label(tmp_path, monkeypatch):
    """Writes a folder of results with the product's own writers, and gives its lines."""
    monkeypatch.chdir(tmp_path)

    def label(video=False, masks=True, objects=3):
        out, source = Path("run-labelled"), Path("drive.mp4" if video else "images")
        out.mkdir()
        writer = ObjectWriter(out / "objects.jsonl", NAMES)
        if not video:
            source.mkdir()
            for number, name in enumerate(IMAGES):
                Image.new("RGB", (90 + number, 50)).save(source / name)
        for number in LABELLED:
            name = f"{number:06}" if video else Path(IMAGES[number]).stem
            picture = Picture(number, number / 25, 0.08, name, 90 + number * (not video), 50, None)
            writer.write(picture, drawn := scene(number, objects * (number > 1)))
            if masks:
                MaskWriter(out / "masks").write(picture, drawn.labels)
        writer.close()
        digests = {"source": "gone" if video else fingerprint(source)}
        facts = {"source": str(source), "fingerprints": digests, "frames": 3, "complete": True}
        write_run(out, Run(version="0", settings={}, model={}, classes=CLASSES, **facts))
        return [json.loads(line) for line in (out / "objects.jsonl").read_bytes().splitlines()]

    return label


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_reads_back_every_object(label):
    lines, written = label(), coco()
    truth = COCO("run-coco.json")
    for line in lines:
        found = truth.loadAnns(truth.getAnnIds([line["frame"] + 1]))
        for ours, one in zip(line["objects"], found, strict=True):
            x, y, width, height = one["bbox"]
            assert [x, y, x + width, y + height] == pytest.approx(ours["box"])
            assert (one["track_id"], one["score"]) == (ours["track"], ours["score"])
            assert truth.cats[one["category_id"]]["name"] == ours["class"]
            assert np.array_equal(truth.annToMask(one), rle.decode(ours["mask"]))
            assert one["area"] == truth.annToMask(one).sum() > 0
    for kind in ("bbox", "segm"):
        judge = COCOeval(truth, truth.loadRes(written["annotations"]), kind)
        judge.evaluate(), judge.accumulate(), judge.summarize()
        assert judge.stats[0] == pytest.approx(1)


@pytest.mark.integration
def test_supervision_reads_back_every_object(label):
    import supervision

    lines, _ = label(), coco()
    dataset = supervision.DetectionDataset.from_coco("images", "run-coco.json", force_masks=True)
    assert dataset.classes == NAMES
    for line, (path, image, found) in zip(lines, dataset, strict=True):
        assert Path(path).name == IMAGES[line["frame"]] and image.shape[1] == 90 + line["frame"]
        for ours, (box, mask, _, kind, *_) in zip(line["objects"], found, strict=True):
            assert box == pytest.approx(ours["box"]) and NAMES[kind] == ours["class"]
            assert np.array_equal(mask, rle.decode(ours["mask"]))


@pytest.mark.parametrize(("video", "name", "width"), [(True, "000003", 90), (False, "a10", 93)])
def test_the_coco_detector_reads_the_boxes(label, video, name, width):
    objects, _ = label(video)[1]["objects"], coco()
    found = CocoBoxes(Path("run-coco.json"), NAMES).of(name, (width, 50), (width, 50))
    assert np.allclose(found.boxes, [one["box"] for one in objects], atol=1e-3)
    assert found.classes.tolist() == [1, 2, 1]


def test_images_are_named_as_the_source_or_else_as_the_masks(label, capsys):
    label()
    originals = [("a2.JPG", 91, 50), ("a10.png", 93, 50), ("b é.png", 95, 50)]
    assert named() == originals and not capsys.readouterr().err
    shutil.copytree("images", "moved")
    shutil.copy("images/a1.jpg", "images/a0.jpg")  # which would shift every name
    assert named() == [("a2.png", 91, 50), *originals[1:]] and "--source" in capsys.readouterr().err
    assert named("--source", "images") == originals
    Path("images/a10.png").unlink()
    with pytest.raises(InputError, match=r"no image for \S+a10.png"):
        named("--source", "images")
    shutil.rmtree("run-labelled/masks")
    with pytest.raises(InputError, match="give its place with --source"):
        named()
    assert named("--source", "moved") == originals


@pytest.mark.parametrize(("masks", "objects"), [(True, 3), (True, 0), (False, 3)])
def test_a_video_s_frames_are_named_by_number(label, masks, objects):
    label(True, masks, objects)
    assert named() == [(f"{number:06}.png", 90, 50) for number in LABELLED]


def test_a_class_with_a_comma_can_be_chosen(label):
    label()
    for file in Path("run-labelled").glob("*.json*"):
        file.write_bytes(file.read_bytes().replace(b'"car"', b'"car, parked"'))
    assert [one["name"] for one in coco("--classes", "car, parked")["categories"]] == [
        "car, parked"
    ]


def test_mot_counts_frames_and_pixels_from_one(label):
    expected = [
        [line["frame"] + 1, one["track"], x1 + 1, y1 + 1, x2 - x1, y2 - y1, one["score"]]
        for line in label(video=True)
        for one in line["objects"]
        for x1, y1, x2, y2 in [one["box"]]
    ]
    export("--format", "mot")
    rows = np.loadtxt("run-mot.txt", delimiter=",")
    assert np.allclose(rows[:, :7], expected) and rows[:, 7:].tolist() == [[-1] * 3] * 6
    export("--format", "mot", "--classes", "car", "--out", "new/cars.txt")
    assert np.array_equal(np.loadtxt("new/cars.txt", delimiter=","), rows[rows[:, 1] != 8])

    export("--format", "mot-gt")
    archive, info = zipfile.Path("run-mot-gt.zip"), configparser.ConfigParser()
    truth = np.loadtxt((archive / "gt/gt.txt").read_text().splitlines(), delimiter=",")
    assert np.array_equal(truth[:, :6], rows[:, :6]) and truth[:, 7].tolist() == [2, 3, 2] * 2
    assert (archive / "gt/labels.txt").read_text("utf-8").splitlines() == NAMES
    info.read_string((archive / "seqinfo.ini").read_text())
    keys = "frameRate", "seqLength", "imWidth", "imHeight"
    assert [info.getint("Sequence", key) for key in keys] == [25, 6, 90, 50]


def test_a_run_that_was_cut_off_exports_its_whole_lines(label, capsys):
    label()
    path = Path("run-labelled/objects.jsonl")
    path.write_bytes(path.read_bytes()[:-20])
    written = coco()
    assert (len(written["images"]), len(written["annotations"])) == (2, 3)
    assert not written["info"]["complete"] and "incomplete" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("objects.jsonl", b'"frame":3', b'"frame":', "line 2"),
        ("objects.jsonl", b'"frame":5', b'"frame":3', "frame 3 follows 3"),
        ("objects.jsonl", b'"car"', b'"bus"', "has no class 'bus'"),
        ("objects.jsonl", b'"counts":"', b'"counts":"9', "damaged mask in frame 3"),
        ("run.json", b'"format": 1', b'"format": 2', "format"),
    ],
)
def test_damage_is_named_and_spoils_no_earlier_export(label, file, old, new, cause):
    label(), coco()
    before, path = Path("run-coco.json").read_bytes(), Path("run-labelled", file)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(InputError, match=cause):
        coco()
    assert Path("run-coco.json").read_bytes() == before and len(list(Path().iterdir())) == 3


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--out", "images/a1.jpg"], "use --overwrite"),
        (["--out", "images", "--overwrite"], "not a plain file"),
        (["--out", "images/../run-labelled/run.json", "--overwrite"], "one of the results"),
        (["--out", "images/a1.jpg/x"], "cannot write"),
        (["--classes", "bus"], "no class 'bus'"),
    ],
)
def test_a_bad_request_changes_nothing(label, words, cause):
    label()
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    with pytest.raises(InputError, match=cause):
        export("--format", "coco", *words)
    assert before == {path: path.read_bytes() for path in Path().rglob("*.*")}


def test_memory_does_not_grow_with_the_run(label, monkeypatch):
    # pathlib interns each name, so Python's table of all strings could be rebuilt meanwhile.
    monkeypatch.setattr("sys.intern", str)
    line = label(video=True, masks=False)[-1]
    coco()
    lines = (json.dumps(line | {"frame": number}) + "\n" for number in range(1500))
    size = Path("run-labelled/objects.jsonl").write_text("".join(lines))
    tracemalloc.start()
    export("--format", "coco", "--overwrite")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 2
