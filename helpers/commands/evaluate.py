"""Score a counter on labelled photos. Run it again to resume."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from helpers.commands.options import add_choice_of_photos, add_settings, positive
from helpers.evaluation import datasets, scoring
from helpers.methods.presets import PRESETS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("layout", choices=datasets.READERS)
    parser.add_argument("folder", metavar="DIR")
    parser.add_argument("--preset", choices=PRESETS, default="default")
    parser.add_argument(
        "--text",
        nargs="?",
        const=True,
        metavar="NAME",
        help="count by this name, or by the labels' own",
    )
    parser.add_argument("--checkpoint", metavar="DIR", help="count by name with a trained CountSE")
    parser.add_argument(
        "--shots", type=positive, default=3, help="how many of a photo's labels are exemplars"
    )
    parser.add_argument(
        "--elsewhere", type=positive, metavar="N", help="take N exemplars from other photos instead"
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--out", metavar="FILE", type=Path, default="results.jsonl")
    add_choice_of_photos(parser)
    add_settings(parser)


def run(arguments: Namespace) -> None:
    examples = datasets.read(
        arguments.layout, arguments.folder, split=arguments.split, category=arguments.category
    )
    teachers = []
    if arguments.elsewhere:
        pool = (
            datasets.read("carpk", arguments.folder, split="train")
            if arguments.layout == "carpk"
            else examples
        )
        teachers = scoring.choose_teachers(pool, arguments.elsewhere)
        examples = [
            example
            for example in examples
            if all(example.photo != teacher.photo for teacher in teachers)
        ]
        print(
            f"Exemplars come from these photos, which are not scored: {', '.join(t.name for t in teachers)}"
        )
    if "seed" in dict(arguments.set):
        raise ValueError("Choose seeds with --seeds, not --set.")
    method = {"preset": arguments.preset, "shots": arguments.shots, **dict(arguments.set)}
    if arguments.text is not None or arguments.checkpoint or arguments.preset == "owl":
        if teachers:
            raise ValueError("Counting by name takes no exemplars, so leave out --elsewhere.")
        method |= {
            "text": True if arguments.text is None else arguments.text,
            "checkpoint": arguments.checkpoint,
        }
    [rows] = scoring.evaluate(
        examples[:: arguments.every], [method], arguments.seeds, arguments.out, teachers
    )
    print(f"{scoring.report(rows)}\nEach photo's result is in {arguments.out}")
