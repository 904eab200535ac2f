"""The pipeline as data. Reading it imports no stage."""

from typing import NamedTuple


class Stage(NamedTuple):
    """A class in this package, as MODULE.CLASS, and what its `step` is given.

    It listens to whole topics or to single fields: "unary.centres" arrives as `centres`.
    """

    name: str
    listens: tuple[str, ...]


class Node(NamedTuple):
    publishes: tuple[str, ...]
    models: dict[str, Stage]  # the first is the default


# A node listens only to those above it.
GRAPH = {
    "reader": Node(("picture", "frame"), {"video": Stage("reader.Reader", ("decoded",))}),
    "unary": Node(
        ("unary",),
        {
            "network": Stage("unary.NetworkUnary", ("frame",)),
            "teacher": Stage("unary.TeacherUnary", ("frame",)),
            "textons": Stage("unary.TextonUnary", ("frame",)),
            "onnx": Stage("own.OnnxUnary", ("frame",)),
        },
    ),
    "detector": Node(
        ("detections",),
        {
            "centres": Stage("detector.CentreDetector", ("frame.image.shape", "unary.centres")),
            "hog": Stage("detector.HogDetector", ("frame", "unary.costs")),
            "hough": Stage("detector.HoughDetector", ("frame", "unary.costs")),
            "coco": Stage("detector.CocoDetector", ("picture", "frame")),
            "regions": Stage("own.RegionDetector", ("frame.image.shape", "unary.costs")),
        },
    ),
    "segmenter": Node(
        ("figures",),
        {
            "hough": Stage("segmenter.HoughSegmenter", ("frame", "detections")),
            "grabcut": Stage("segmenter.GrabCutSegmenter", ("frame", "detections")),
            "blobs": Stage("blobs.BlobSegmenter", ("frame", "detections")),
            "regions": Stage(
                "own.RegionSegmenter", ("frame.image.shape", "unary.costs", "detections")
            ),
        },
    ),
    "crf": Node(("scene",), {"expansion": Stage("crf.Crf", ("frame", "unary", "figures"))}),
    "visualiser": Node(
        ("written",), {"files": Stage("visualiser.Visualiser", ("picture", "scene"))}
    ),
}
NODES = list(GRAPH)

# The launcher admits each frame by publishing this topic. The reader's process then decodes it.
LAUNCHER = "launcher"
PUBLISHERS = {"decoded": LAUNCHER} | {
    topic: name for name, node in GRAPH.items() for topic in node.publishes
}
