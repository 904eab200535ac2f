import json

import numpy as np
import pytest
from PIL import Image

from scenelabel.models.datasets.layouts import open_dataset
from scenelabel.stream.errors import InputError


class Folder:
    """A dataset under construction. Its frames are 30x20."""

    def __init__(self, root):
        self.root = root

    def put(self, name, content, **options):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            content = Image.fromarray(content)
        if isinstance(content, Image.Image):
            content.save(path, **options)
        else:
            content = json.dumps(content) if isinstance(content, dict) else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def images(self, *names, **options):
        for name in names:
            self.put(name, Image.new("RGB", (30, 20), "grey"), **options)

    @staticmethod
    def bands(*values, dtype=np.uint8):
        """A mask of upright bands, one for each id or colour."""
        row = np.array(values, dtype)[np.arange(30) * len(values) // 30]
        return np.stack([row] * 20)

    def open(self, classes=None):
        """The dataset, and the survey of all of it."""
        dataset = open_dataset(self.root, classes)
        return dataset, dataset.check([i for items in dataset.splits.values() for i in items])

    def read(self, classes=None):
        """Each mask's bands as class names, by item name."""
        dataset, _ = self.open(classes)
        names = {index: one.name for index, one in enumerate(dataset.classes)} | {255: None}
        masked = (item for items in dataset.splits.values() for item in items if item.mask)
        rows = {item.name: dataset.labels(item)[-1] for item in masked}
        return {
            name: [names[label] for label in row[np.r_[True, row[1:] != row[:-1]]]]
            for name, row in rows.items()
        }

    def boxes(self, classes=None):
        """Each item's boxes as (class name, x1, y1, x2, y2), by split and name."""
        dataset, found = self.open(classes)[0], {}
        for split, items in dataset.splits.items():
            for item in items:
                boxes = dataset.boxes(item)
                found[f"{split}/{item.name}"] = boxes and [
                    (dataset.classes[label].name, *box.round(3).tolist())
                    for box, label in zip(*boxes, strict=True)
                ]
        return found

    def refuses(self, cause, classes=None):
        with pytest.raises(InputError, match=cause) as error:
            self.open(classes)
        assert "\n" not in str(error.value)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "data")
