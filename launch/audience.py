"""Who follows a run besides its output folder. None of them can slow it."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol

import msgspec

from ..nodes.viewer.rates import Stats
from ..stream.broadcast import Broadcast
from ..stream.errors import InputError
from .plan import Plan
from .progress import Running

if TYPE_CHECKING:
    from ..nodes.viewer.server import Controls, Viewer


class Audience(Protocol):
    listens: tuple[str, ...]

    def show(self, parts: dict[str, Any], pipeline: Running) -> None: ...


@contextmanager
def audience_from(
    arguments: Namespace,
    plan: Plan,
    title: str,
    controls: "Controls | None" = None,
    lingers: bool = False,
) -> Iterator[list[Audience]]:
    """They live in the launcher's process, so they outlast a live run's restarts.

    With `lingers`, a run in a terminal does not end before its page has been opened.
    """
    with ExitStack() as stack:
        audience: list[Audience] = []
        viewer = None
        if arguments.publish is not None:
            audience.append(_Subscribers(stack.enter_context(Broadcast(arguments.publish)), plan))
        if arguments.view:
            from ..nodes.viewer.server import Viewer

            address, token = arguments.view_address, arguments.view_token
            viewer = stack.enter_context(
                Viewer(plan.model.classes, address, token, controls, title)
            )
            print(f"Watch at {viewer.url}", file=sys.stderr)
            audience.append(_Page(viewer))
        elif arguments.view_address:
            raise InputError("--view-address needs --view")
        yield audience
        if lingers and viewer and sys.stderr.isatty() and not viewer.opened.is_set():
            with suppress(KeyboardInterrupt):
                print("Waiting for the page to be opened, or for Ctrl-C.", file=sys.stderr)
                viewer.opened.wait()


def listens_of(audience: Sequence[Audience]) -> tuple[str, ...]:
    return tuple(path for member in audience for path in member.listens)


class _Page:
    def __init__(self, viewer: "Viewer") -> None:
        self._viewer = viewer
        self.listens: tuple[str, ...] = viewer.listens

    def show(self, parts: dict[str, Any], pipeline: Running) -> None:
        self._viewer.show(parts, Stats(*pipeline.timings.latest, pipeline.dropped))


class _Subscribers:
    listens: tuple[str, ...] = ("picture", "scene")

    def __init__(self, broadcast: Broadcast, plan: Plan) -> None:
        self._broadcast, self._classes = broadcast, msgspec.to_builtins(plan.model.classes)

    def show(self, parts: dict[str, Any], pipeline: Running) -> None:
        picture = replace(parts["picture"], yuv=None, footage=None)
        self._broadcast.send(
            {"picture": picture, "scene": parts["scene"], "classes": self._classes}
        )
