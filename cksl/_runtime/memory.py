"""Allocate, and refuse what cannot fit before the operating system kills the process for it."""

import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cksl._types import Array

_ALWAYS_FITS = 2**25  # below 32 MB, reading the limits costs more than the work they guard
_LINE = 64
_ROOT = Path("/")


def aligned(shape: tuple[int, ...], dtype: np.dtype, zeros: bool = False) -> Array:
    """An array that starts on a cache line. In NumPy's own, each vector load straddles two."""
    size, new = math.prod(shape), np.zeros if zeros else np.empty
    if size < 4096:  # too small to repay looking up the address
        return new(shape, dtype)
    buffer = new(size + _LINE, dtype)
    start = -buffer.ctypes.data % _LINE // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def _fields(path: Path) -> dict[str, str]:
    lines = (line.split() for line in path.read_text().splitlines())
    return {words[0].rstrip(":"): words[1] for words in lines if len(words) > 1}


def _container_room() -> Iterator[int]:
    """What each control group above this process still allows. File cache counts as free."""
    groups = _ROOT / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers == "memory":
            root, limit_file, used = "sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"
        elif not controllers:
            root, limit_file, used = "sys/fs/cgroup", "memory.max", "anon"
        else:
            continue
        for level in (Path(group), *Path(group).parents):
            folder = _ROOT / f"{root}{level}"
            if os.access(folder / limit_file, os.R_OK):
                limit = (folder / limit_file).read_text().strip()
                if limit != "max":
                    yield int(limit) - int(_fields(folder / "memory.stat").get(used, 0))


def available() -> float:
    """Bytes that this process can still take."""
    if sys.platform == "win32":  # Windows does not overcommit: NumPy's own MemoryError comes first
        return math.inf
    if sys.platform != "linux":
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    import resource

    room = [1024 * int(_fields(_ROOT / "proc/meminfo")["MemAvailable"]), *_container_room()]
    status = _fields(_ROOT / "proc/self/status")
    for kind, used in ((resource.RLIMIT_AS, "VmSize"), (resource.RLIMIT_DATA, "VmData")):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            room.append(limit - 1024 * int(status[used]))
    return min(room)


def fits(size: float) -> bool:
    """Whether ``size`` bytes fit, with a tenth to spare for vectors and buffers."""
    return size < _ALWAYS_FITS or 1.1 * size < available()


def require(size: float, what: str, remedy: str) -> None:
    """Raise a ``MemoryError`` unless ``size`` bytes fit."""
    if not fits(size):
        raise MemoryError(
            f"{what} needs {size / 1e9:.3g} GB ({int(size):,} bytes) of memory, and "
            f"{available() / 1e9:.3g} GB is available. {remedy}"
        )
