"""The one way in which files are written: whole or not at all, and never over another unasked."""

import os
import shutil
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

Content = bytes | Callable[[Path], object]  # the bytes, or a function that writes them to a path


def write_whole(
    files: Mapping[Path, Content], overwrite: bool = False, how: str = "pass overwrite=True"
) -> None:
    """Write every file beside its place, and only then move them all in, in order.

    `how` tells the user how to ask for `overwrite`.
    """
    if not overwrite and (taken := [path for path in files if path.exists()]):
        raise FileExistsError(
            f"{taken[0]} exists already, so nothing was written. Choose another name, or {how}."
        )
    # A link stays a link: the file that it names is the one replaced.
    places = {path: Path(os.path.realpath(path)) for path in files}
    drafts = {path: places[path].with_name(f".{uuid.uuid4().hex}.part") for path in files}
    try:
        for path, content in files.items():
            _write_draft(drafts[path], content, places[path])
        for path in files:
            drafts[path].replace(places[path])
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _write_draft(draft: Path, content: Content, place: Path) -> None:
    draft.parent.mkdir(parents=True, exist_ok=True)
    if place.exists():
        place.open("r+b").close()  # fails for a folder, or a file that is write-protected
        draft.touch()
        shutil.copymode(place, draft)
    if isinstance(content, bytes):
        draft.write_bytes(content)
    else:
        content(draft)
    with draft.open("r+b") as file:
        os.fsync(file)  # or a power cut could leave an empty file under the new name
