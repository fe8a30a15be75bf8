"""Drafts: files that were still being written when their process was killed."""

import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

ABANDONED = 3600  # seconds untouched, after which no one is still writing a draft


def is_draft(path: Path) -> bool:
    """Ours are named by a UUID, so that no file of the user's is taken for one."""
    return bool(re.search(r"[.-][0-9a-f]{32}\.part$", path.name))


def remove_drafts(folder: Path, age: float = ABANDONED) -> None:
    with suppress(OSError):  # tidying must never stop the work
        for draft in filter(is_draft, folder.glob("*.part")):
            if draft.stat().st_mtime > time.time() - age:
                continue
            if draft.is_dir():
                shutil.rmtree(draft)
            else:
                draft.unlink()
