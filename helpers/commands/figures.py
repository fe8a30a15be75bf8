"""Regenerate the ablation plots, on the samples or on a data set."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from helpers import samples
from helpers.commands.options import add_choice_of_photos
from helpers.evaluation import datasets
from helpers.evaluation.ablations import ablations
from helpers.evaluation.countse_figures import COUNTSE, ByName
from helpers.samples.composed import composed_lessons


def add_arguments(parser: ArgumentParser) -> None:
    for layout in datasets.READERS:
        parser.add_argument(
            f"--{layout}", metavar="DIR", help=f"use a data set in the {layout} layout"
        )
    parser.add_argument(
        "--only",
        choices=[*ablations(), "countse", *COUNTSE],
        nargs="+",
        action="extend",
        metavar="NAME",
        help="of: %(choices)s",
    )
    parser.add_argument("--replot", action="store_true", help="redraw from the CSVs")
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=Path,
        help="by default figures for FSC-147, and a folder in it for the rest",
    )
    add_choice_of_photos(parser)


def run(arguments: Namespace) -> None:
    from helpers.evaluation.figures import measure, save_plots

    given = [name for name in datasets.READERS if getattr(arguments, name)]
    names = [
        part
        for name in arguments.only or ablations()
        for part in (COUNTSE if name == "countse" else [name])
    ]
    # CountSE learns on FSC-147, and two of its figures score it on other data.
    transfers = {"countse_cars": ["carpk", "yolo"], "countse_crowds": ["shanghaitech"]}
    by_name = None
    if set(names) & set(COUNTSE) and not arguments.replot:
        lessons = (
            datasets.read("fsc147", arguments.fsc147, split="train")
            if arguments.fsc147
            else composed_lessons()
        )
        by_name = ByName(lessons)
    layout = given[0] if given else None
    folder = arguments.out or Path(
        "figures"
        if layout == "fsc147" or (arguments.replot and not layout)
        else f"figures/{layout or 'samples'}"
    )
    jobs: dict[tuple[str | None, bool], list[str]] = {}
    for name in names:
        source = (
            next((other for other in transfers[name] if other in given), None)
            if name in transfers
            else layout
        )
        if (
            name not in transfers
            or source
            or (arguments.replot and (folder / f"{name}.csv").exists())
        ):
            jobs.setdefault((source, name in COUNTSE), []).append(name)
        else:
            print(f"{name} is left out: it needs --{' or --'.join(transfers[name])}")
    for (source, is_countse), group in jobs.items():
        if not arguments.replot:
            measure(
                *_photos_for(arguments, source, len(given) > 1),
                group,
                folder,
                by_name if is_countse else None,
            )
        save_plots(folder, group)
    if "countse" in (arguments.only or []) and not arguments.replot:
        from helpers.classroom.word_labs import soft_exemplar_sheet

        soft_exemplar_sheet(*map(samples.load, ("coins", "citrus", "pencils"))).save(
            folder / "countse_soft_exemplars.jpg"
        )
    print(f"Wrote {sum(map(len, jobs.values()))} figures to {folder}")


def _photos_for(
    arguments: Namespace, layout: str | None, several: bool
) -> tuple[list[samples.Example], str]:
    """The photos to score, and what to call them."""
    if not layout:
        return list(map(samples.load, samples.names()))[
            :: arguments.every
        ], "model-labelled samples"
    category = None if several and layout not in ("coco", "yolo") else arguments.category
    examples = datasets.read(
        layout, getattr(arguments, layout), split=arguments.split, category=category
    )
    folder = Path(getattr(arguments, layout)).resolve().name
    return examples[
        :: arguments.every
    ], f"FSC-147 {arguments.split or 'val'} images" if layout == "fsc147" else f"{folder} images"
