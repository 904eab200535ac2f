"""The pieces of the drawn street, as convex polygons in metres: x right, y up, z ahead.

Each piece stands on the origin and lists its polygons back to front. Its side at -x faces the road.
"""

from typing import NamedTuple

import numpy as np

SKY, BUILDING, POLE, ROAD, SIDEWALK, TREE, SIGN, FENCE, CAR, PEDESTRIAN, BICYCLIST = range(11)
CORNERS = 12  # of every polygon, so that a whole frame is projected at once
BLOCK = 14.0  # metres of street that one building fills
CAR_LENGTH = 4.2
TYRE, GLASS, WHITE = (24, 24, 27), (48, 62, 78), (228, 228, 222)
PAINTS = [(176, 38, 40), (36, 72, 140), (214, 216, 220), (52, 56, 62), (148, 154, 160),
          (40, 104, 88), (222, 170, 52)]  # fmt: skip
WALLS = [(178, 108, 84), (214, 192, 156), (160, 164, 170), (226, 214, 196), (146, 92, 78)]
SKINS = [(232, 190, 160), (190, 138, 102), (120, 82, 60)]
ANGLES = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
CIRCLE = np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)

Random = np.random.Generator
Colour = tuple[int, int, int] | np.ndarray


class Piece(NamedTuple):
    corners: np.ndarray  # (n, CORNERS, 3)
    colours: np.ndarray  # (n, 3)
    labels: np.ndarray  # (n,)


class Sketch:
    """Collects the polygons of one piece, each with the current `label`."""

    def __init__(self, label: int) -> None:
        self.label = label
        self.polygons: list[tuple[list, Colour, int]] = []

    def polygon(self, colour: Colour, *corners: tuple[float, float, float]) -> None:
        padding = [corners[-1]] * (CORNERS - len(corners))
        self.polygons.append(([*corners, *padding], colour, self.label))

    def front(self, colour: Colour, x1: float, x2: float, y1: float, y2: float, z: float) -> None:
        self.polygon(colour, (x1, y1, z), (x2, y1, z), (x2, y2, z), (x1, y2, z))

    def side(self, colour: Colour, x: float, y1: float, y2: float, z1: float, z2: float) -> None:
        self.polygon(colour, (x, y1, z1), (x, y1, z2), (x, y2, z2), (x, y2, z1))

    def top(self, colour: Colour, x1: float, x2: float, y: float, z1: float, z2: float) -> None:
        self.polygon(colour, (x1, y, z1), (x2, y, z1), (x2, y, z2), (x1, y, z2))

    def oval(self, colour: Colour, x: float, y: float, rx: float, ry: float, z: float = 0) -> None:
        self.polygon(colour, *[(x + rx * u, y + ry * v, z) for u, v in CIRCLE.tolist()])

    def limb(self, colour: Colour, x1: float, y1: float, x2: float, y2: float, r: float) -> None:
        self.polygon(colour, (x1 - r, y1, 0), (x1 + r, y1, 0), (x2 + r, y2, 0), (x2 - r, y2, 0))

    def piece(self) -> Piece:
        return Piece(*(np.array(column) for column in zip(*self.polygons, strict=True)))


def _pick(random: Random, colours: list) -> np.ndarray:
    return colours[random.integers(len(colours))] + random.uniform(-10, 10, 3)


def ground(random: Random, kerb: float, dashed: bool) -> Piece:
    """One block of worn road and paving, from a centre line at x = 0 to a kerb."""
    sketch = Sketch(ROAD)
    for x, z, width, length, grey in random.random((36, 5)):
        x, z = x * (kerb - 0.6), z * BLOCK
        tar = np.array((84, 85, 90)) + 18 * grey
        sketch.top(tar, x, x + 0.1 + 0.4 * width, 0, z, z + 0.2 + length)
    for z in (0, BLOCK / 2) if dashed else ():
        sketch.top(WHITE, 0, 0.14, 0, z, z + 3)
    sketch.label = SIDEWALK
    for z in np.arange(0, BLOCK, BLOCK / 8):
        slab = np.array((170, 164, 154)) + random.uniform(-10, 10)
        sketch.top(slab, kerb + 0.2, kerb + 3.4, 0, z, z + BLOCK / 8 - 0.08)
    sketch.top((200, 198, 192), kerb, kerb + 0.2, 0, 0, BLOCK)
    return sketch.piece()


def frontage(random: Random) -> Piece:
    """A building, at the pavement's edge or set back behind a hedge and a fence."""
    sketch, wall, floors = Sketch(BUILDING), _pick(random, WALLS), int(random.integers(2, 5))
    x, height = 2.5 * (random.random() < 0.45), 3.1 * floors + 0.8
    sketch.front(wall * 0.78, x, x + 40, 0, height, 0)
    sketch.side(wall, x, 0, height, 0, BLOCK)
    for floor in range(floors):
        y = 3.1 * floor + 1
        sketch.side(wall * 0.84, x, y + 2.2, y + 2.4, 0, BLOCK)
        sketch.front(GLASS, x + 0.7, x + 1.9, y, y + 1.6, 0)
        for z in np.arange(1.0, BLOCK - 2, 3.3):
            sketch.side(WHITE, x, y - 0.15, y + 1.7, z - 0.15, z + 1.95)
            sketch.side(np.array(GLASS) * random.uniform(0.8, 1.9), x, y, y + 1.55, z, z + 1.8)
    if x:
        sketch.label = TREE
        sketch.side((58, 98, 50), 0.6, 0, 1.55, 0, BLOCK)
        sketch.label, wood = FENCE, _pick(random, [(150, 112, 76), (206, 204, 196)])
        sketch.side(wood * 0.6, 0, 0, 1.25, 0, BLOCK)
        for z in np.arange(0, BLOCK, 0.7):
            sketch.side(wood, 0, 0, 1.25, z, z + 0.45)
    return sketch.piece()


def furniture(random: Random) -> Piece:
    """One block of kerbside: a tree, and a sign or a lamp."""
    sketch, leaf = Sketch(TREE), _pick(random, [(70, 122, 54), (98, 134, 52)])
    if random.random() < 0.75:
        sketch.front((82, 62, 46), -0.14, 0.14, 0, 4, 9)
        sketch.oval(leaf * 0.7, 0, 4.6, 1.6, 1.6, 9)
        for u, v, size in random.uniform(-1, 1, (16, 3)):
            radius, light = 0.55 + 0.2 * size, 1 + 0.22 * v + 0.1 * size
            sketch.oval(leaf * light, 1.3 * u, 4.6 + 1.3 * v, radius, radius, 9)
    sketch.label, steel = POLE, (70, 74, 80)
    if random.random() < 0.4:
        sketch.front(steel, -0.07, 0.07, 0, 6, 2)
        sketch.front(steel, -1.3, 0.07, 5.9, 6.04, 2)
    else:
        sketch.front(steel, -0.05, 0.05, 0, 2.6, 2)
        sketch.label = SIGN
        sketch.oval(_pick(random, [(204, 36, 36), (30, 84, 184)]), 0, 2.8, 0.42, 0.42, 2)
        sketch.front(WHITE, -0.28, 0.28, 2.72, 2.88, 2)
    return sketch.piece()


def car(random: Random, oncoming: bool = False) -> Piece:
    sketch, paint, roof = Sketch(CAR), _pick(random, PAINTS), random.uniform(1.42, 1.7)
    end, sill = CAR_LENGTH, 0.92
    sketch.top(paint * 1.12, -0.88, 0.88, sill, 0, end)
    sketch.side(paint * 0.8, -0.88, 0.24, sill, 0, end)
    for colour, inset in ((paint * 0.8, 0), (GLASS, 0.09)):
        low, high = sill + inset / 2, roof - inset
        sketch.polygon(colour, (-0.86, low, 0.3 + 3 * inset), (-0.86, low, 3.3 - 3 * inset),
                       (-0.68, high, 2.6 - inset), (-0.68, high, 0.8 + 2 * inset))  # fmt: skip
    for colour, inset in ((paint, 0), (GLASS, 0.09)):
        low, high, wide, narrow = sill + inset / 2, roof - inset, 0.86 - inset, 0.68 - inset
        sketch.polygon(colour, (-wide, low, 0.3), (wide, low, 0.3),
                       (narrow, high, 0.8), (-narrow, high, 0.8))  # fmt: skip
    for z in (0.8, end - 0.8):
        for colour, r in ((TYRE, 0.33), ((160, 162, 168), 0.17)):
            sketch.polygon(colour, *[(-0.88, 0.33 + r * v, z + r * u) for u, v in CIRCLE.tolist()])
    sketch.front(TYRE, -0.86, -0.6, 0, 0.4, 0.6)
    sketch.front(TYRE, 0.6, 0.86, 0, 0.4, 0.6)
    sketch.front(paint, -0.88, 0.88, 0.24, sill, 0)
    sketch.front(paint * 0.45, -0.88, 0.88, 0.24, 0.42, 0)
    sketch.front(WHITE, -0.25, 0.25, 0.48, 0.6, 0)
    for x in (-0.66, 0.66):
        sketch.oval((250, 246, 214) if oncoming else (226, 44, 36), x, 0.74, 0.18, 0.08)
    return sketch.piece()


def person(random: Random, stride: float, cycling: bool = False) -> Piece:
    """`stride` runs from -1 to 1 and back with each pair of steps."""
    sketch = Sketch(BICYCLIST if cycling else PEDESTRIAN)
    coat, skin, trousers = _pick(random, PAINTS), _pick(random, SKINS), _pick(random, [GLASS])
    hip = 1.0 if cycling else random.uniform(0.82, 0.95)
    for side in (-1, 1):
        swing = side * stride
        foot = (0.17 * side, 0.36 + 0.14 * swing) if cycling else (0.1 * side + 0.16 * swing, 0)
        sketch.limb(trousers, 0.1 * side, hip, *foot, 0.08)
        hand = 0.33 * side if cycling else 0.29 * side - 0.05 * swing
        sketch.limb(coat * 0.8, 0.21 * side, hip + 0.56, hand, hip, 0.055)
    if cycling:
        sketch.front(TYRE, -0.38, 0.38, hip - 0.02, hip + 0.03, 0)
        sketch.limb((170, 174, 180), 0, 0.4, 0, hip, 0.03)
        sketch.oval(TYRE, 0, 0.35, 0.07, 0.35)
    sketch.front(coat, -0.2, 0.2, hip - 0.04, hip + 0.58, 0)
    sketch.oval(skin, 0, hip + 0.7, 0.1, 0.14)
    sketch.oval(WHITE if cycling else (54, 40, 32), 0, hip + 0.78, 0.11, 0.08)
    return sketch.piece()
