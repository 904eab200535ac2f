"""How every kernel is compiled and cached.

Compiled code holds the kernels and constants that it uses from other files, but Numba checks only
the kernel's own. Its index is also unsafe when several processes fill it at once.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

from ..stream.private import user_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_RELATIVE_IMPORT = re.compile(rb"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Division is unchecked so that loops vectorise."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # nowhere to write, so each run compiles
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


@cache
def _stamp(path: Path) -> str:
    """A digest of this module and of all that it imports from the package, however indirectly."""
    reached = [path]
    for module in reached:
        reached += [found for found in _read(module)[1] if found not in reached]
    return hashlib.sha256(b"".join(_read(module)[0] for module in reached)).hexdigest()


@cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    """A module's text, and the files of its relative imports."""
    text, files = path.read_bytes(), []
    for dots, module, names in _RELATIVE_IMPORT.findall(text):
        base = path.parents[len(dots) - 1].joinpath(*module.decode().split("."))
        modules = [base / name.decode() for name in re.findall(rb"\w+", names)]
        files += [Path(f"{one}.py") for one in [base, *modules * base.is_dir()]]
    return text, [file for file in dict.fromkeys(files) if file.is_file()]


class _Files(caching.IndexDataCacheFile):
    """One stamped file for each signature, written whole, and no index."""

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # absent, damaged or from other code: compile it afresh
            stamp, data = self._load_data(self._name(key))
            if stamp == self._source_stamp:
                return data
        return None

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only time
            self._save_data(self._name(key), (self._source_stamp, data))

    def _name(self, key: Any) -> str:
        signature, processor, (_, closure) = key
        parts = [str(one) for one in signature], processor, closure, numba.__version__
        return self._index_name[:-3] + hashlib.sha256(str(parts).encode()).hexdigest()[:16] + ".nbc"


class _TempLocator(caching.UserWideCacheLocator):
    """For a read-only install with no writable home."""

    def get_cache_path(self) -> str:
        return str(user_folder() / "kernels" / self.get_suitable_cache_subpath(self._py_file))


class _Places(caching.CompileResultCacheImpl):
    _locator_classes = [*caching.CacheImpl._locator_classes, _TempLocator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _Places

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _stamp(Path(function.__code__.co_filename).absolute())
        self._cache_file = _Files(self._cache_path, self._impl.filename_base, stamp)
