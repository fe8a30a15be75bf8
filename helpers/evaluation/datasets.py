"""Labelled photos, read from a folder that the user names, as a list of `Example`."""

import sys
import warnings
from collections.abc import Callable
from inspect import signature
from pathlib import Path

from helpers.files.labels import carpk, coco, dots, fsc147, masks, shanghaitech, yolo
from helpers.files.labels.folders import check_labels_fit
from helpers.files.labels.records import Labels, listed
from helpers.samples import Example, as_example

READERS: dict[str, Callable[..., Labels]] = {
    "fsc147": fsc147.read,
    "carpk": carpk.read,
    "shanghaitech": shanghaitech.read,
    "coco": coco.read,
    "yolo": yolo.read,
    "dots": dots.read,
    "masks": masks.read,
}


def read(layout: str, folder: str | Path, **options: str | None) -> list[Example]:
    """The examples of a data set, with a warning for anything in it that is left out."""
    labels = _read_labels(layout, folder, options)
    for what in labels.left_out:
        warnings.warn(f"Left out of {folder}: {what}", stacklevel=2)
    return [as_example(photo) for photo in labels.photos]


def read_and_report(
    layout: str, folder: str | Path, need_exemplars: bool = False, **options: str | None
) -> list[Example]:
    """Read a data set for a command, and print what was read and what was left out.

    With `need_exemplars`, photos that are labelled as empty are left out, since they have none.
    """
    labels = _read_labels(layout, folder, options)
    empty = [photo.name for photo in labels.photos if not len(photo.points)]
    if need_exemplars:
        labels.photos = [photo for photo in labels.photos if len(photo.points)]
        labels.leave_out("photos labelled as empty, which have no exemplar to count by", empty)
    else:
        labels.note("Photos labelled as empty", empty)
    if not labels.photos:
        raise ValueError(f"Every photo in {folder} is labelled as empty, so none has an exemplar.")
    labels.note("Photos not found", [p.name for p in labels.photos if not p.path.is_file()])
    say(_describe(labels, f"{folder}, as {layout}"))
    return [as_example(photo) for photo in labels.photos]


def say(text: str) -> None:
    """Print text that holds file names, whose bytes or letters the terminal may not have."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def _describe(labels: Labels, source: str) -> str:
    counts = [len(photo.points) for photo in labels.photos]
    photos = "1 photo" if len(counts) == 1 else f"{len(counts)} photos"
    objects = "1 object" if sum(counts) == 1 else f"{sum(counts)} objects"
    spread = f" ({min(counts)} to {max(counts)} in a photo)" if len(counts) > 1 else ""
    lines = [f"Read {photos} with {objects}{spread} from {source}."]
    if not any(note.startswith("Class:") for note in labels.notes):
        classes = sorted({photo.text for photo in labels.photos} - {""})
        lines.append(f"Classes: {listed(classes) if classes else 'not named'}")
    lines += labels.notes
    lines += [f"Left out: {what}" for what in labels.left_out]
    return "\n  ".join(lines)


def _read_labels(layout: str, folder: str | Path, options: dict[str, str | None]) -> Labels:
    if layout not in READERS:
        raise ValueError(f"layout must be one of {', '.join(READERS)}, not {layout!r}.")
    given = {name: str(value) for name, value in options.items() if value is not None}
    if unknown := given.keys() - signature(READERS[layout]).parameters.keys():
        raise ValueError(f"The {layout} layout has no {unknown.pop()}.")
    path = Path(folder).expanduser()
    cannot = f"Cannot read {folder} in the {layout} layout."
    if not path.exists():
        raise FileNotFoundError(f"{cannot} There is no such folder.")
    try:
        labels = READERS[layout](path, **given)
        for photo in labels.photos:
            check_labels_fit(photo)
    except FileNotFoundError as error:
        raise FileNotFoundError(f"{cannot} There is no {error.filename}.") from None
    except ValueError as error:
        raise ValueError(f"{cannot} {error}") from None
    except KeyError as error:
        raise ValueError(f"{cannot} An entry lacks its {error}.") from error
    except (AttributeError, IndexError, OverflowError, TypeError) as error:
        raise ValueError(f"{cannot} An entry has the wrong form: {error}.") from error
    if not labels.photos:
        causes = "".join(f" Left out: {what}." for what in labels.left_out)
        chosen = "".join(f" --{name} {value}" for name, value in given.items())
        raise ValueError(
            f"There are no labelled photos in {folder}, read as {layout}{chosen}.{causes}"
        )
    return labels
