"""Finding a dataset's box files, and the image that each set of boxes belongs to."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from tqdm import tqdm

from ...stream.errors import InputError
from ...stream.video.stills import is_image
from .boxfiles import read_coco, read_yolo, read_yolo_names
from .boxxml import read_xml
from .drawn import Drawn
from .folders import ALL, BOXES, Place, files_in, files_under, folders_in, shared_files, split_named
from .names import few, is_thing, plain
from .pairing import Finder, pair
from .tables import Entry

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "labels.txt", "_darknet.labels")
_NOT_BOXES = re.compile(
    r"(classes|class_names|labels|labelmap|codes|label_colors|readme.*|licen[cs]e)\.txt"
    r"|(train|val|valid|test)\.txt"
    r"|run\.json|(captions|person_keypoints|panoptic|stuff|image_info)_.*\.json"
)


class Annotations:
    """All the boxes of a dataset. Where an image has them in several formats, the first counts."""

    def __init__(
        self,
        root: Path,
        places: dict[str, Place],
        images: dict[str, list[Path]],
        table: list[Entry] | None,
    ) -> None:
        self.drawn: dict[Path, Drawn] = {}
        self.orphans: dict[str, list[str]] = defaultdict(list)  # by split, or "" if unknown
        self.notes: list[str] = []
        self._root, self._places, self._images, self._table = root, places, images, table
        everywhere = {"": [path for paths in images.values() for path in paths]}
        self._finders = {split: Finder(own, root) for split, own in (images | everywhere).items()}
        self._lists: dict[Path, tuple[dict[int, str], str] | None] = {}  # YOLO's, by folder
        files = self._files()
        for suffix in (".json", ".xml", ".txt"):
            chosen = {path: at for path, at in files.items() if path.suffix.lower() == suffix}
            self.drawn = (self._read(chosen) if chosen else {}) | self.drawn

    def _files(self) -> dict[Path, tuple[str, Path | None]]:
        """Each candidate's split, and the folder in which its path mirrors its image's."""
        files: dict[Path, tuple[str, Path | None]] = {}
        for split, place in self._places.items():
            for folder in place.boxes:
                inside = files_in(folder).values() if folder == self._root else files_under(folder)
                files |= dict.fromkeys(inside, (split, folder))
        for path in shared_files(self._root):
            named = None if ALL in self._places else split_named(path.stem)
            if named in (None, *self._places):  # COCO's files come for splits that one may lack
                files.setdefault(path, (named or "", None))
        return {
            path: at
            for path, at in files.items()
            if not is_image(path) and not _NOT_BOXES.fullmatch(plain(path.name))
        }

    def _read(self, files: dict[Path, tuple[str, Path | None]]) -> dict[Path, Drawn]:
        """Files of one suffix."""
        owners, found, unread = self._owners(files), dict[Path, Drawn](), []
        names = cache(self._yolo_names)
        for path in tqdm(files, "Reading boxes", unit="file", leave=False, disable=None, delay=1):
            split, folder = files[path]
            if path.suffix.lower() != ".txt":
                read = (read_xml if path.suffix.lower() == ".xml" else read_coco)(path)
            elif path in owners:
                if owners[path] in self.drawn:
                    continue
                read = [read_yolo(path, *names(path.parent))]
            else:
                if folder and {plain(folder.name), plain(folder.parent.name)} & set(BOXES):
                    self.orphans[split].append(str(path))
                continue
            unread += [path] if read is None else []
            for drawn in read or []:
                image = self._named(drawn, split) if drawn.image else owners.get(path)
                if image is None and not drawn.optional:
                    lost = f"{drawn.image} in {path}" if drawn.image else str(path)
                    self.orphans[split].append(lost)
                elif image and found.setdefault(image, drawn) != drawn:
                    raise InputError(f"{found[image].file} and {path} give {image} different boxes")
        if unread:
            self.notes.append(f"Not read, as they hold no known format of boxes: {few(unread)}")
        return found

    def _owners(self, files: dict[Path, tuple[str, Path | None]]) -> dict[Path, Path]:
        """The image that each file is named after."""
        groups, owners = defaultdict(list), {}
        for path, at in files.items():
            groups[at].append(path)
        for (split, folder), paths in groups.items():
            if folder:
                paired, _ = pair(self._images[split], self._places[split].images, paths, folder)
                owners |= {file: image for image, file in paired.items()}
            else:
                stems = {path: self._finders[""].find(path.stem) for path in paths}
                owners |= {path: found[0] for path, found in stems.items() if len(found) == 1}
        return owners

    def _named(self, drawn: Drawn, split: str) -> Path | None:
        found = self._finders[split].find(drawn.image or "")
        if len(found) > 1:
            raise InputError(f"{drawn.image} in {drawn.file} could be {found[0]} or {found[1]}")
        return found[0] if found else None

    def _yolo_names(self, own: Path) -> tuple[dict[int, str] | None, str]:
        """The classes by number in this folder, and what to say of a number that has no name."""
        near = [one for name, one in folders_in(self._root).items() if name in BOXES]
        near += [one for place in self._places.values() for one in place.boxes]
        above = (self._root / one for one in own.relative_to(self._root).parents)
        for folder in (self._root, own, *above, *near):
            if folder not in self._lists:
                self._lists[folder] = _names_in(folder)
            if found := self._lists[folder]:
                return found
        if self._table is None:
            return None, ""
        # YOLO usually numbers its classes apart from masks, so only things' ids are believed.
        masked = any(place.masks for place in self._places.values())
        return {
            one.id: one.name
            for one in self._table
            if one.id is not None
            and (not masked or (is_thing(one.name) if one.thing is None else one.thing))
        }, "is no thing in the class table: list YOLO's classes in classes.txt, one a line"


def _names_in(folder: Path) -> tuple[dict[int, str], str] | None:
    files = files_in(folder)
    lists = [name for name in files if name.endswith((".yaml", ".yml"))]
    for name in sorted(lists, key=lambda name: name != "data.yaml") + list(_NAME_LISTS):
        if name in files and (names := read_yolo_names(files[name])):
            return names, f"is not in {files[name]}"
    return None
