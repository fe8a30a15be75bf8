"""The disk cache: a folder for each scene, holding compressed arrays that are never rewritten.

Files hold raw numbers and a checksum, so reading one runs no code, and a damaged one is just a miss.
"""

import hashlib
import os
import re
import shutil
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import platformdirs
import zstandard

FORMAT = 1  # part of every key: raise it when the stored values or their layout change


def cache_folder() -> Path:
    return Path(
        os.environ.get("HELPERS_CACHE") or platformdirs.user_cache_dir("counting-course")
    ).expanduser()


def digest(*parts: bytes | memoryview) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:32]


def read(key: str, name: str, dtype: np.dtype) -> Iterator[np.ndarray]:
    """Every intact array stored under this name: the class's shared ones first, then the user's own."""
    own, shared = cache_folder() / "scenes" / key, os.environ.get("HELPERS_SHARED_CACHE")
    with suppress(OSError):
        os.utime(own)  # marks the scene as recently used
    for folder in [Path(shared).expanduser() / "scenes" / key, own] if shared else [own]:
        for path in sorted(folder.glob(f"{name}-*.zst")):
            try:
                stream = zstandard.ZstdDecompressor().decompressobj()
                data = stream.decompress(path.read_bytes())
                if stream.eof:  # the checksum was reached, and is right
                    yield np.frombuffer(data, dtype)
            except (OSError, ValueError, zstandard.ZstdError):
                continue


def write(key: str, name: str, array: np.ndarray) -> None:
    """Add an array. It appears whole or not at all, and two kernels never write the same file."""
    folder = cache_folder() / "scenes" / key
    limit = _size_limit()
    unfinished = folder / f"{name}-{uuid.uuid4().hex}.part"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(
            zstandard.ZstdCompressor(write_checksum=True).compress(array.tobytes())
        )
        unfinished.replace(unfinished.with_suffix(".zst"))
        _evict(limit)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        warnings.warn(
            f"Not cached: cannot write to {cache_folder()} ({error.strerror}).", stacklevel=1
        )


def remember(key: str, name: str, dtype: np.dtype, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """The array stored under this name. If there is none, it is computed and stored."""
    for stored in read(key, name, dtype):
        return stored
    array = compute()
    write(key, name, array)
    return np.frombuffer(array.tobytes(), dtype)


def size_on_disk(key: str) -> int:
    with suppress(FileNotFoundError):  # another kernel may be evicting it
        return sum(file.stat().st_size for file in (cache_folder() / "scenes" / key).iterdir())
    return 0


def _size_limit() -> float:
    gigabytes = os.environ.get("HELPERS_CACHE_GB") or "5"
    if not re.fullmatch(r"\d*\.?\d+", gigabytes):
        raise ValueError(
            f"HELPERS_CACHE_GB must be a number of gigabytes such as 5, not {gigabytes!r}."
        )
    return float(gigabytes) * 1e9


def _evict(limit: float) -> None:
    """Remove the least recently used scenes beyond the limit, and nothing that we did not write."""
    scenes = [
        path
        for path in (cache_folder() / "scenes").iterdir()
        if re.fullmatch("[0-9a-f]{32}", path.name)
    ]
    total = 0
    for folder in sorted(scenes, key=os.path.getmtime, reverse=True):
        total += size_on_disk(folder.name)
        if total > limit:
            shutil.rmtree(folder, ignore_errors=True)


def file_digest(path: Path) -> str:
    return _file_digest(path, path.stat().st_mtime_ns)


@lru_cache
def _file_digest(path: Path, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
