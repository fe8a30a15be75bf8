"""The disk cache: a folder for each scene, holding compressed arrays that are never rewritten.

Files hold raw numbers and a checksum, so reading one runs no code, and a damaged one is a miss.
Another kernel may evict any folder at any moment, which is a miss too.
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

from helpers.files.drafts import remove_drafts

FORMAT = 1  # part of every key: raise it when the stored values or their layout change
SLACK = 0.01  # the share of the size limit that a process writes between two evictions

_written_since_eviction: dict[Path, int] = {}  # bytes, for each cache that this process has used
_ledger: dict[str, str] | None = None


def cache_folder() -> Path:
    folder = os.environ.get("HELPERS_CACHE") or platformdirs.user_cache_dir("counting-course")
    return Path(folder).expanduser()


def digest(*parts: bytes | memoryview) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:32]


def read(key: str, name: str, dtype: np.dtype) -> Iterator[np.ndarray]:
    """Every intact array stored under this name: the class's shared ones, then the user's own."""
    own = cache_folder() / "scenes" / key
    with suppress(OSError):
        os.utime(own)  # marks the scene as recently used
    paths = _entries(own, f"{name}-*.zst")
    if shared := os.environ.get("HELPERS_SHARED_CACHE"):
        paths = _entries(Path(shared).expanduser() / "scenes" / key, f"{name}-*.zst") + paths
    for path in paths:
        try:
            stream = zstandard.ZstdDecompressor().decompressobj()
            array = np.frombuffer(stream.decompress(path.read_bytes()), dtype)
        except (OSError, ValueError, zstandard.ZstdError):
            continue
        if stream.eof:  # the checksum was reached, and is right
            _note(path)
            yield array


def write(key: str, name: str, array: np.ndarray) -> None:
    """Add an array. It appears whole or not at all, and two kernels never write the same file."""
    limit, scenes = _size_limit(), cache_folder() / "scenes"
    path = scenes / key / f"{name}-{uuid.uuid4().hex}.zst"
    data = zstandard.ZstdCompressor(write_checksum=True).compress(array.tobytes())
    try:
        scenes.mkdir(parents=True, exist_ok=True)
        _store(path, data)
    except OSError as error:
        problem = f"cannot write to {cache_folder()} ({error.strerror})"
        _note(path, problem)
        warnings.warn(f"Not cached: {problem}.", stacklevel=1)
        return
    _note(path)
    written = _written_since_eviction.get(scenes)
    if written is None or written + len(data) > SLACK * limit:
        evict()
    else:
        _written_since_eviction[scenes] += len(data)


def _store(path: Path, data: bytes) -> None:
    """Unlike `write_whole`, this never waits for the disk: the checksum tells a torn file."""
    draft = path.with_suffix(".part")
    try:
        with suppress(FileNotFoundError, FileExistsError):  # the folder was evicted meanwhile
            path.parent.mkdir(exist_ok=True)
            draft.write_bytes(data)
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def remember(key: str, name: str, dtype: np.dtype, compute: Callable[[], np.ndarray]) -> np.ndarray:
    """The array stored under this name. If there is none, it is computed and stored."""
    for stored in read(key, name, dtype):
        return stored
    array = compute()
    write(key, name, array)
    return np.frombuffer(array.tobytes(), dtype)


def start_ledger() -> dict[str, str]:
    """From now on, the paths that this process reads or writes, each with why it failed, or ""."""
    global _ledger
    _ledger = {}
    return _ledger


def _note(path: Path, problem: str = "") -> None:
    if _ledger is not None:
        _ledger[str(path.absolute())] = problem


def size_on_disk(key: str) -> int:
    size = 0
    for file in _entries(cache_folder() / "scenes" / key, "*"):
        with suppress(OSError):
            size += file.stat().st_size
    return size


def evict() -> None:
    """Remove abandoned drafts, and the least recently used scenes beyond the limit. Only ours."""
    limit, scenes = _size_limit(), cache_folder() / "scenes"
    _written_since_eviction[scenes] = 0
    last_used = {}
    for folder in _entries(scenes, "[0-9a-f]" * 32):
        with suppress(OSError):
            last_used[folder] = folder.stat().st_mtime_ns
    total = 0
    for folder in sorted(last_used, key=last_used.__getitem__, reverse=True):
        remove_drafts(folder)
        total += size_on_disk(folder.name)
        if total > limit:
            shutil.rmtree(folder, ignore_errors=True)


def _entries(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except OSError:
        return []


def _size_limit() -> float:
    gigabytes = os.environ.get("HELPERS_CACHE_GB") or "5"
    if not re.fullmatch(r"\d*\.?\d+", gigabytes):
        raise ValueError(
            f"HELPERS_CACHE_GB must be a number of gigabytes such as 5, not {gigabytes!r}."
        )
    return float(gigabytes) * 1e9


def file_digest(path: Path) -> str:
    return _file_digest(path, path.stat().st_mtime_ns)


@lru_cache
def _file_digest(path: Path, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
