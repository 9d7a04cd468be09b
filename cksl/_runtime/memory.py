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
# The folder, the files of the limit and the total, and the fields of memory.stat that cannot be
# reclaimed. The file cache can be, except for the shared memory in it.
_CGROUP_V1 = (
    "sys/fs/cgroup/memory",
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_rss", "total_shmem"),
)
_CGROUP_V2 = ("sys/fs/cgroup", "memory.max", "memory.current", ("anon", "shmem"))


def aligned(shape: tuple[int, ...], dtype: np.dtype, zeros: bool = False) -> Array:
    """An array that starts on a cache line. In NumPy's own, each vector load straddles two."""
    size, new = math.prod(shape), np.zeros if zeros else np.empty
    if size < 4096:  # too small to repay looking up the address
        return new(shape, dtype)
    buffer = new(size + _LINE, dtype)
    start = -buffer.ctypes.data % _LINE // buffer.itemsize
    return buffer[start : start + size].reshape(shape)


def _text(path: Path) -> str:
    return path.read_text().strip() if os.access(path, os.R_OK) else ""


def _fields(path: Path) -> dict[str, str]:
    lines = (line.split() for line in _text(path).splitlines())
    return {words[0].rstrip(":"): words[1] for words in lines if len(words) > 1}


def _container_room() -> Iterator[int]:
    """What each control group above this process still allows."""
    for line in _text(_ROOT / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        root, limit_file, usage_file, kinds = _CGROUP_V1 if controllers else _CGROUP_V2
        for level in (Path(group), *Path(group).parents):
            folder = _ROOT / f"{root}{level}"
            if (limit := _text(folder / limit_file)).isdecimal():
                stat = _fields(folder / "memory.stat")
                used = sum(int(stat.get(kind, 0)) for kind in kinds)
                # gVisor has no memory.stat, only a total that includes the file cache.
                yield int(limit) - (used or int(_text(folder / usage_file) or 0))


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
