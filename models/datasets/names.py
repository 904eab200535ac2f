"""What class names mean, so that one dataset's classes can be read as another's."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

BACKGROUND = "background"

# All names here are as `key` spells them.
_VOID = {"void", "unlabelled", "unlabeled", "ignore", "ignored", "dontcare"}
_ALIASES = (
    ("pedestrian", "person", "ped"),
    ("car", "vehicle"),
    ("bicyclist", "cyclist", "rider"),
    ("sign", "trafficsign", "signsymbol"),
    ("sidewalk", "pavement"),
    ("tree", "vegetation"),
    ("pole", "columnpole"),
    ("motorcycle", "motorbike", "motorcyclescooter"),
)
# A truck may count as a car, but never a car as a truck.
_KINDS = {
    "car": ("truck", "bus", "van", "suvpickuptruck", "truckbus"),
    "bicyclist": ("motorcyclist",),
    "sign": ("stopsign", "trafficlight", "misctext"),
}
# These join a class's pixels, but their boxes are not its boxes.
_PARTS = {
    "building": ("wall",),
    "pole": ("polegroup", "trafficcone"),
    "road": ("lanemkgsdriv", "lanemkgsnondriv"),
    "sidewalk": ("parkingblock", "roadshoulder"),
    "tree": ("vegetationmisc",),
    "bicyclist": ("bicycle",),
}
_THINGS = (
    *("pedestrian", "child", "bicyclist", "motorcyclist", "bicycle", "motorcycle", "scooter"),
    *("car", *_KINDS["car"], "train", "tram", "trailer", "caravan", "tractor", "forklift"),
    *("animal", "dog", "cat", "horse", "cow", "sheep", "deer"),
)
_STUFF = (
    *("sky", "building", "wall", "fence", "road", "lane", "sidewalk", "ground", "terrain"),
    *("tree", "grass", "water"),
)


def plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def tidy(text: str) -> str:
    """Typed text as one printable line."""
    return " ".join(
        re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", unicodedata.normalize("NFC", text)).split()
    )


def key(name: str) -> str:
    """Traffic_Light, traffic light and TrafficLight are one name."""
    return re.sub(r"[\s_'-]+", "", plain(name))


def is_void(name: str) -> bool:
    return key(name) in _VOID


def is_thing(name: str) -> bool:
    """Whether the name is a well-known one of something that moves."""
    return any(alias in _THINGS for alias in _aliases(key(name)))


def is_stuff(name: str) -> bool:
    """Whether the name is a well-known one of something that nobody would track."""
    return any(alias in _STUFF for alias in _aliases(key(name)))


def class_id(name: str, classes: Sequence[str], pixels: bool = False) -> int | None:
    """The class of the same name, else of the same meaning, else the one that includes it."""
    wanted, keys = key(name), [key(one) for one in classes]
    groups = [*_KINDS.items(), *(_PARTS.items() if pixels else ())]
    wider = [alias for group, members in groups if wanted in members for alias in _aliases(group)]
    return next(
        (keys.index(one) for one in (wanted, *_aliases(wanted), *wider) if one in keys), None
    )


def few(names: Iterable[object], most: int = 3) -> str:
    """The first few, and a count of the rest."""
    names = [str(name) for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def _aliases(name: str) -> tuple[str, ...]:
    return next((group for group in _ALIASES if name in group), (name,))
