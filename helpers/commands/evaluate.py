"""Score a counter on labelled photos. Run it again to resume."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from helpers.commands.options import add_choice_of_photos, add_settings, label_options, positive
from helpers.evaluation import datasets, scoring
from helpers.evaluation.photos import sources_of_exemplars
from helpers.methods.presets import PRESETS
from helpers.samples import Example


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
    from helpers.evaluation.summary import report  # pandas is slow to import

    by_name = arguments.text is not None or arguments.checkpoint or arguments.preset == "owl"
    if by_name and arguments.elsewhere:
        raise ValueError("Counting by name takes no exemplars, so leave out --elsewhere.")
    if "seed" in dict(arguments.set):
        raise ValueError("Choose seeds with --seeds, not --set.")
    method = {"preset": arguments.preset, "shots": arguments.shots, **dict(arguments.set)}
    if by_name:
        method["text"] = True if arguments.text is None else arguments.text
        method["checkpoint"] = arguments.checkpoint

    examples = datasets.read_and_report(
        arguments.layout,
        arguments.folder,
        need_exemplars=not (method.get("text") or arguments.elsewhere),
        **label_options(arguments),
    )
    sources = _choose_sources(arguments, examples) if arguments.elsewhere else []
    taken = [source.photo for source in sources]
    examples = [example for example in examples if example.photo not in taken]
    if not examples:
        raise ValueError("--elsewhere took exemplars from every photo, so none is left to score.")
    examples = examples[:: arguments.every]
    if arguments.every > 1:
        datasets.say(f"With --every {arguments.every}, {len(examples)} of them are scored.")

    [rows] = scoring.evaluate(examples, [method], arguments.seeds, arguments.out, sources)
    datasets.say(f"{report(rows)}\nEach photo's result is in {arguments.out}")
    if failed := {row["image"] for row in rows if "error" in row}:
        raise ValueError(f"{len(failed)} of {len(examples)} photos could not be counted.")


def _choose_sources(arguments: Namespace, examples: list[Example]) -> list[Example]:
    if arguments.layout == "carpk":  # the paper's protocol
        examples = datasets.read("carpk", arguments.folder, split="train")
    sources = sources_of_exemplars(examples, arguments.elsewhere)
    names = ", ".join(source.name for source in sources)
    datasets.say(f"Exemplars come from these photos, which are not scored: {names}")
    return sources
