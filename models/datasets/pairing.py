"""Which image a mask, a file of boxes or a stated name belongs to."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from ...stream.errors import InputError
from ...stream.video.stills import is_image, natural
from .folders import Place, files_in, files_under
from .names import plain

CITYSCAPES_MASKS = ("_gtfine_labelids", "_gtfine_labeltrainids", "_gtfine_color")

_IMAGE_TAG = re.compile(r"_(leftimg8bit|image|img)$")
_MASK_TAG = re.compile(
    r"(_gtfine_[a-z]+|[-_. ](l|p|m|gt|seg|segmentation|masks?|labels?|labelids|annot))$"
)


def named_images(place: Place, root: Path) -> dict[Path, str]:
    """A split's images in natural order, each with a name of its own."""
    stems = {p: _stem(p, place.images) for p in _pictures(place, root) if not place.is_mask(p)}
    counts = Counter(map(plain, stems.values()))
    names = {p: stem + p.suffix * (counts[plain(stem)] > 1) for p, stem in stems.items()}
    return dict(sorted(names.items(), key=lambda pair: (pair[0].parent, natural(pair[0]))))


def masks_of(place: Place, root: Path) -> list[Path]:
    if not place.masks or place.masks == place.images:
        return list(filter(place.is_mask, _pictures(place, root)))
    return mask_files(place.masks)


def mask_files(folder: Path) -> list[Path]:
    """Of Cityscapes' several files for a frame, only the best kind that is there."""
    files = [path for path in files_under(folder) if is_image(path)]
    for ending in CITYSCAPES_MASKS:
        if chosen := [path for path in files if plain(path.stem).endswith(ending)]:
            return chosen
    return files


def pair(
    images: list[Path], images_in: Path, files: list[Path], files_in: Path
) -> tuple[dict[Path, Path], list[Path]]:
    """Each image's file of labels, and the files that have no image."""
    exact, loose = defaultdict[str, list[Path]](list), defaultdict[str, list[Path]](list)
    for image in images:
        stem = plain(_stem(image, images_in))
        exact[stem].append(image)
        exact[stem + image.suffix.lower()].append(image)
        loose[_IMAGE_TAG.sub("", stem)].append(image)
    paired, orphans = dict[Path, Path](), []
    for file in files:
        stem = plain(_stem(file, files_in))
        bare = _MASK_TAG.sub("", stem)
        owners = exact.get(stem) or exact.get(bare) or loose.get(bare)
        if not owners:
            orphans.append(file)
        elif len(owners) > 1:
            raise InputError(f"{file} could belong to {owners[0]} or to {owners[1]}")
        elif paired.setdefault(owners[0], file) != file:
            raise InputError(f"both {paired[owners[0]]} and {file} belong to {owners[0]}")
    return paired, orphans


class Finder:
    """Finds images by a path that a file states, which may be another machine's."""

    def __init__(self, images: Iterable[Path], root: Path) -> None:
        self._images: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for image in images:
            for ending in _endings(*image.relative_to(root).parent.parts, image.stem):
                self._images[ending].append(image)

    def find(self, stated: str) -> list[Path]:
        """Those whose paths end most like it. Its suffix may differ, or be left off."""
        path = PureWindowsPath(stated)  # which takes either kind of slash
        stems = [path.stem, path.name] if is_image(Path(path.name)) else [path.name, path.stem]
        endings = (ending for stem in stems for ending in _endings(*path.parent.parts, stem))
        found = next(filter(None, map(self._images.get, endings)), [])
        return [image for image in found if plain(image.name) == plain(path.name)] or found


def _endings(*parts: str) -> list[tuple[str, ...]]:
    """A path, then that without its first folder, and so on."""
    words = tuple(map(plain, parts))
    return [words[start:] for start in range(len(words))]


def _pictures(place: Place, root: Path) -> Iterable[Path]:
    files = files_in(root).values() if place.images == root else files_under(place.images)
    return filter(is_image, files)


def _stem(path: Path, folder: Path) -> str:
    return "/".join([*path.parts[len(folder.parts) : -1], path.stem])
