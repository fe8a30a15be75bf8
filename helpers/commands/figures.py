"""Regenerate the ablation plots, on the samples or on a data set."""

from argparse import ArgumentParser, Namespace
from functools import cache, partial
from pathlib import Path

from helpers import samples
from helpers.commands.options import add_choice_of_photos, label_options
from helpers.drawing.sheets import as_jpeg
from helpers.evaluation import datasets
from helpers.evaluation.experiments import EXPERIMENTS, OF_COUNTSE, OF_TOKENS
from helpers.evaluation.trained import TrainedModels
from helpers.files.writing import write_whole
from helpers.samples import Example
from helpers.samples.composed import training_scenes

SHEET = "countse_soft_exemplars.jpg"
SHEET_PHOTOS = "coins", "citrus", "pencils"


def add_arguments(parser: ArgumentParser) -> None:
    for layout in datasets.READERS:
        parser.add_argument(f"--{layout}", metavar="DIR", help=f"a data set in the {layout} layout")
    parser.add_argument(
        "--only",
        choices=[*OF_TOKENS, "countse", *OF_COUNTSE],
        nargs="+",
        action="extend",
        metavar="NAME",
        help="of: %(choices)s",
    )
    parser.add_argument("--replot", action="store_true", help="redraw from the CSVs")
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="by default figures/samples, or figures/LAYOUT"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace figures that are there")
    add_choice_of_photos(parser)


def run(arguments: Namespace) -> None:
    layouts = [layout for layout in datasets.READERS if getattr(arguments, layout)]
    folder = Path("figures")  # the course's own
    if layouts or not arguments.replot:
        folder /= layouts[0] if layouts else "samples"
    folder = (arguments.out or folder).expanduser()
    names: list[str] = []
    for name in arguments.only or OF_TOKENS:
        names += list(OF_COUNTSE) if name == "countse" else [name]
    if arguments.replot:
        _replot(names, folder)
    else:
        _measure(arguments, _with_their_layouts(arguments, names, layouts), folder)


def _replot(names: list[str], folder: Path) -> None:
    from helpers.evaluation import figures  # Matplotlib is slow to import

    files: dict[str, bytes] = {}
    for name in names:
        if not EXPERIMENTS[name].layouts or (folder / f"{name}.csv").exists():
            files |= figures.pictures(name, figures.read_csv(folder, name))
    if not files:
        raise FileNotFoundError(f"{folder} has no CSV for {' or '.join(names)}.")
    write_whole({folder / name: content for name, content in files.items()}, overwrite=True)
    print(f"Redrew {len(files) // 2} figures in {folder}")


def _measure(arguments: Namespace, layouts: dict[str, str | None], folder: Path) -> None:
    from helpers.classroom.word_labs import soft_exemplar_sheet
    from helpers.evaluation import figures

    train_photos = partial(datasets.read, "fsc147", arguments.fsc147, split="train")
    models = TrainedModels(train_photos if arguments.fsc147 else training_scenes)
    photos_in = cache(partial(_photos_in, arguments))
    files: dict[str, bytes] = {}
    not_counted: dict[str, str] = {}
    for name, layout in layouts.items():
        examples, called = photos_in(layout, by_name=name in OF_COUNTSE)
        study = figures.run_experiment(name, examples, models)
        not_counted |= study.not_counted
        files[f"{name}.csv"] = figures.as_csv(name, study, called)
        files |= figures.pictures(name, figures.parse(files[f"{name}.csv"]))
    if "countse" in (arguments.only or []):
        files[SHEET] = as_jpeg(soft_exemplar_sheet(*map(samples.load, SHEET_PHOTOS)))

    paths = {folder / name: content for name, content in files.items()}
    new = {path: content for path, content in paths.items() if not _holds(path, content)}
    how = "add --overwrite. The counts are cached, so that takes only seconds"
    write_whole(new, arguments.overwrite, how)
    print(f"Wrote {len(layouts)} figures to {folder}")
    if not_counted:
        causes = "\n".join(f"{name}: {cause}" for name, cause in not_counted.items())
        raise ValueError(f"These photos could not be counted, and are in no figure:\n{causes}")


def _with_their_layouts(
    arguments: Namespace, names: list[str], given: list[str]
) -> dict[str, str | None]:
    """For each figure that can be made, the layout of its photos, or None for the samples."""
    chosen = {}
    for name in names:
        needed = EXPERIMENTS[name].layouts
        usable = [layout for layout in given if not needed or layout in needed]
        if usable or not needed:
            chosen[name] = usable[0] if usable else None
            continue
        problem = f"{name} needs --{' or --'.join(needed)}"
        if name in arguments.only:
            raise ValueError(f"{problem}.")
        print(f"{problem}, and is left out.")
    if unused := [layout for layout in given if layout not in chosen.values()]:
        is_for_training = unused == ["fsc147"] and chosen.keys() & OF_COUNTSE
        if not is_for_training:
            raise ValueError(f"None of these figures uses --{unused[-1]}. Give it in its own run.")
    return chosen


def _photos_in(
    arguments: Namespace, layout: str | None, by_name: bool
) -> tuple[list[Example], str]:
    """The photos to score, and what to call them."""
    if not layout:
        examples = [samples.load(name) for name in samples.names()]
        return examples[:: arguments.every], "model-labelled samples"
    options = label_options(arguments)
    several = sum(bool(getattr(arguments, other)) for other in datasets.READERS) > 1
    if several and layout not in ("coco", "yolo"):  # a category is meant for one of the others
        options["category"] = None
    folder = getattr(arguments, layout)
    examples = datasets.read_and_report(layout, folder, need_exemplars=not by_name, **options)
    name = Path(folder).resolve().name
    if layout == "fsc147":
        name = f"FSC-147 {arguments.split or 'val'}"
    return examples[:: arguments.every], f"{name} images"


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content
