"""What a page may ask for."""

from typing import Annotated, Protocol

import msgspec

from .packets import View


class Controls(Protocol):
    """A replay's transport. It is used from the viewer's thread, so its methods return at once."""

    @property
    def start(self) -> float:
        """The first frame's `Picture.time`, in seconds."""
        ...

    @property
    def end(self) -> float:
        """The last frame's."""
        ...

    @property
    def paused(self) -> bool: ...

    @property
    def speed(self) -> float:
        """1 is the recorded pace. Flat out is 0 or infinity."""
        ...

    def pause(self, paused: bool, /) -> None: ...

    def step(self, frames: int, /) -> None:
        """Forward, or back if negative. The page has paused the replay first."""

    def seek(self, seconds: float, /) -> None:
        """To a time from `start` to `end`."""

    def set_speed(self, speed: float, /) -> None: ...


class Want(msgspec.Struct, tag="want"):
    """The page is ready for one more frame."""

    views: frozenset[View]


class Pause(msgspec.Struct, tag="pause"):
    paused: bool


class Step(msgspec.Struct, tag="step"):
    frames: Annotated[int, msgspec.Meta(ge=-1000, le=1000)]


class Seek(msgspec.Struct, tag="seek"):
    seconds: float


class Speed(msgspec.Struct, tag="speed"):
    speed: Annotated[float, msgspec.Meta(ge=0.01, le=100)]


Command = Want | Pause | Step | Seek | Speed


def obey(command: Command, controls: Controls) -> None:
    match command:
        case Pause(paused):
            controls.pause(paused)
        case Step(frames):
            controls.pause(True)
            controls.step(frames)
        case Seek(seconds):
            controls.seek(min(max(seconds, controls.start), controls.end))
        case Speed(speed):
            controls.set_speed(speed)
