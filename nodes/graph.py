"""The pipeline as data. Reading it imports no stage."""

from typing import NamedTuple


class Stage(NamedTuple):
    """A class in its node's module, and what its `step` is given.

    It listens to whole topics or to single fields: "unary.centres" arrives as `centres`.
    """

    name: str
    listens: tuple[str, ...]


class Node(NamedTuple):
    publishes: tuple[str, ...]
    models: dict[str, Stage]  # the first is the default


# A node listens only to those above it.
GRAPH = {
    "reader": Node(("picture", "frame"), {"video": Stage("Reader", ("decoded",))}),
    "unary": Node(
        ("unary",),
        {
            "network": Stage("NetworkUnary", ("frame",)),
            "teacher": Stage("TeacherUnary", ("frame",)),
            "textons": Stage("TextonUnary", ("frame",)),
        },
    ),
    "detector": Node(
        ("detections",),
        {
            "centres": Stage("CentreDetector", ("frame.image.shape", "unary.centres")),
            "hog": Stage("HogDetector", ("frame", "unary.costs")),
            "hough": Stage("HoughDetector", ("frame", "unary.costs")),
            "coco": Stage("CocoDetector", ("picture", "frame")),
        },
    ),
    "segmenter": Node(
        ("figures",),
        {
            "hough": Stage("HoughSegmenter", ("frame", "detections")),
            "grabcut": Stage("GrabCutSegmenter", ("frame", "detections")),
        },
    ),
    "crf": Node(("scene",), {"expansion": Stage("Crf", ("frame", "unary", "figures"))}),
    "visualiser": Node(("written",), {"files": Stage("Visualiser", ("picture", "scene"))}),
}

# The launcher admits each frame by publishing this topic. The reader's process then decodes it.
LAUNCHER = "launcher"
PUBLISHERS = {"decoded": LAUNCHER} | {
    topic: name for name, node in GRAPH.items() for topic in node.publishes
}
