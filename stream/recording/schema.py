"""What a recording holds, and the limits on it.

Stored recordings open in every later release, so these types only ever gain fields that have
defaults. They share nothing with the messages in memory: `translate` maps between the two.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

PROFILE = "scenelabel"
FORMAT = 1

# The channels. A frame's messages lie in one chunk, with the frame's index as their `sequence`.
HEADER, ENDING = "header", "ending"  # JSON, first and last
FOOTAGE, STANDING, SCENE = "footage", "standing", "scene"  # msgpack, for each frame
UPSTREAM = ("unary", "detections", "figures")  # likewise, on request

Byte = Annotated[int, Meta(ge=0, le=255)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Seconds = Annotated[float, Meta(ge=0, le=1e10)]
Side = Annotated[int, Meta(ge=1, le=65535)]
WorkingSide = Annotated[int, Meta(ge=8, le=8704, multiple_of=8)]
# A name becomes a file's, so it cannot lead to another folder.
Name = Annotated[str, Meta(min_length=1, max_length=300, pattern=r"\A[^/\x00]*\Z")]
# Decoders that are in wide use and exact. Other sources' frames are stored as images.
Codec = Literal["h264", "hevc", "mjpeg", "mpeg2video", "mpeg4", "vp8", "vp9", "libdav1d"]


class Version(Struct):
    format: int


class Class(Struct):
    name: Annotated[str, Meta(max_length=1000)]
    colour: tuple[Byte, Byte, Byte]
    thing: bool


class Header(Struct, kw_only=True):
    format: int = FORMAT
    version: str  # of scenelabel
    source: str
    settings: dict[str, Any]  # as in run.json
    model: dict[str, Any]  # likewise: its folder, and whether it was the bundled one
    fingerprint: str  # of the model's files
    classes: Annotated[list[Class], Meta(min_length=2, max_length=255)]
    upstream: bool  # whether the UPSTREAM channels are there


class Ending(Struct):
    complete: bool
    dropped: Count


class Standing(Struct, frozen=True):
    """How the run stood at a frame. In each epoch its stages started afresh."""

    epoch: Count = 0
    tracks: Count = 0  # ids that earlier epochs used up
    dropped: Count = 0


class Array(Struct):
    """Little-endian values in C order, as one Zstandard frame. Each field has a fixed dtype."""

    shape: Annotated[tuple[Count, ...], Meta(max_length=3)]
    data: bytes


class Decoder(Struct):
    """What FFmpeg's decoder was opened with."""

    codec: Codec
    tag: Annotated[str, Meta(pattern=r"\A[\x00-\x7f]{4}\Z")]
    extradata: bytes
    size: tuple[Annotated[int, Meta(ge=0, le=65535)], Annotated[int, Meta(ge=0, le=65535)]]
    reorder: Annotated[int, Meta(ge=0, le=16)]


class Look(Struct):
    """What the container, and not the packets, may have said about a frame."""

    aspect: Annotated[float, Meta(ge=1e-3, le=1e3)]  # a stored pixel's width over its height
    turn: tuple[bool, bool, bool]  # transpose, mirror, flip
    colours: tuple[Byte, Byte, Byte, Byte]  # FFmpeg's matrix, range, transfer and primaries


class Packets(Struct):
    """The source's packets since the last labelled frame, in decoding order, numbered serially."""

    decoder: Decoder | None  # wherever decoding can begin
    fresh: bool  # they start a new decoder
    first: Count
    data: list[Annotated[bytes, Meta(min_length=1)]]
    keys: list[Count]  # the key frames among them
    wanted: Count  # the one that holds this frame, here or earlier
    look: Look


class Footage(Struct):
    """A labelled frame. It has either packets or an image."""

    number: Count
    time: Seconds
    duration: Seconds
    name: Name
    size: tuple[Side, Side]  # upright, in source pixels
    shown: tuple[Side, Side]  # the same in square pixels
    working: tuple[WorkingSide, WorkingSide]
    checksum: int  # CRC-32 of the working image
    packets: Packets | None = None
    image: Array | None = None  # uint8 RGB at the working size, each row less the one above


class Unary(Struct):
    costs: Array  # uint8
    centres: Array | None  # float32


class Detections(Struct):
    boxes: Array  # float32
    classes: Array  # uint8
    scores: Array  # float32


class Figures(Struct):
    detections: Detections
    windows: Array  # int32
    masks: Array  # uint8


class Scene(Struct):
    labels: Array  # uint8
    instances: Array  # uint8
    objects: Detections
    tracks: Array  # int64
    confidence: Array | None  # uint8
