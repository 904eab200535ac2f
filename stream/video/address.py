"""Telling cameras and streams from files, and naming them without secrets. Quick to import."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError

SCHEMES = ("rtsp", "rtsps", "http", "https")
CAMERA = "camera"


@dataclass(frozen=True)
class Address:
    """A camera or a stream. As text it holds no password."""

    scheme: str  # one of SCHEMES, or CAMERA
    target: str = field(repr=False)  # what FFmpeg opens
    size: str | None = None  # to ask of a camera, as WIDTHxHEIGHT
    rate: float | None = None

    def __str__(self) -> str:
        return without_secrets(self.target)


def address_of(source: str, size: str | None = None, rate: float | None = None) -> Address | None:
    """None for a file or a folder. One that exists is that, whatever its name looks like."""
    exists = os.path.lexists(source)
    if not exists and (url := re.fullmatch(r"\s*([^/:]*)(:/.*?)\s*", source, re.DOTALL)):
        scheme = url[1].lower()
        if scheme not in SCHEMES or not url[2].startswith("://"):
            starts = ", ".join(f"{scheme}://" for scheme in SCHEMES)
            raise InputError(f"{without_secrets(source)} is no file, nor a URL with {starts}")
        if re.search(
            r"[/?#].*@", url[2][3:], re.DOTALL
        ):  # FFmpeg would look a password up as a host
            escapes = "write / ? # in a password as %2F %3F %23, and @ after the host as %40"
            raise InputError(f"the URL's host is unclear: {escapes}")
        return Address(scheme, scheme + url[2])
    if not exists and re.fullmatch(r"0|[1-9][0-9]?", source):
        return Address(CAMERA, f"/dev/video{source}", size, rate)
    if source.startswith(("/dev/video", "/dev/v4l/")) or (exists and Path(source).is_char_device()):
        return Address(CAMERA, source, size, rate)
    return None


def without_secrets(text: str) -> str:
    """The text without any URL's user, password or query, or a password in its path.

    People leave marks such as / and # unescaped in passwords, so a URL parser would miss some.
    """
    head, slashes, rest = text.partition(":/")
    query = rest.find("?")
    user = rest.rfind("@") + 1
    shown = rest[: len(rest) - len(rest.lstrip("/"))] if user else ""
    shown += rest[user : query if query >= 0 else None]  # nothing, if either could hold the other
    return head + slashes + re.sub(r"(?is)(pass\w*|pwd|token|key)=.*", r"\1=...", shown)
