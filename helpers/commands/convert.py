"""Turn the CountSE authors' checkpoint into one of ours."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from helpers.files.drafts import is_draft, remove_drafts


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", type=Path)
    parser.add_argument("folder", metavar="DIR", type=Path)


def run(arguments: Namespace) -> None:
    from helpers.hosts.checkpoint import save_checkpoint
    from helpers.hosts.convert import from_authors

    folder = arguments.folder.expanduser()
    if not all(is_draft(path) for path in folder.glob("*")):
        raise FileExistsError(f"{folder} holds files already. Name a new folder.")
    remove_drafts(folder, age=0)
    save_checkpoint(from_authors(arguments.file.expanduser()), folder)
    print(f"The checkpoint is in {folder}")
