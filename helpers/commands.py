"""What each command of `python -m helpers` does. Slow imports wait until a command needs them."""

import argparse
from dataclasses import asdict
from pathlib import Path

from helpers import samples
from helpers.checks import make_settings
from helpers.evaluation import datasets, scoring
from helpers.evaluation.ablations import ablations
from helpers.evaluation.countse_figures import COUNTSE, ByName
from helpers.samples.composed import composed_lessons


def prepare(arguments: argparse.Namespace) -> None:
    """Download the weights and decode photos, so that class needs no network and no waiting."""
    from helpers.classroom.prepare import prepare_class

    for done in prepare_class(arguments.photos, arguments.model, arguments.share):
        print(f"Prepared {done}", flush=True)


def handout(arguments: argparse.Namespace) -> None:
    """Write the notebooks without their solutions."""
    from helpers.classroom.handout import write_handout

    print(f"Wrote {len(write_handout(arguments.notebooks, arguments.folder))} notebooks to {arguments.folder}")


def evaluate(arguments: argparse.Namespace) -> None:
    """Score a counter on labelled photos. Run it again to resume."""
    examples = datasets.read(arguments.layout, arguments.folder, split=arguments.split, category=arguments.category)
    teachers = []
    if arguments.elsewhere:
        pool = datasets.read("carpk", arguments.folder, split="train") if arguments.layout == "carpk" else examples
        teachers = scoring.choose_teachers(pool, arguments.elsewhere)
        examples = [example for example in examples if all(example.photo != teacher.photo for teacher in teachers)]
        print(f"Exemplars come from these photos, which are not scored: {', '.join(t.name for t in teachers)}")
    if "seed" in dict(arguments.set):
        raise ValueError("Choose seeds with --seeds, not --set.")
    method = {"preset": arguments.preset, "shots": arguments.shots, **dict(arguments.set)}
    if arguments.text is not None or arguments.checkpoint or arguments.preset == "owl":
        if teachers:
            raise ValueError("Counting by name takes no exemplars, so leave out --elsewhere.")
        method |= {"text": True if arguments.text is None else arguments.text, "checkpoint": arguments.checkpoint}
    [rows] = scoring.evaluate(examples[:: arguments.every], [method], arguments.seeds, arguments.out, teachers)
    print(f"{scoring.report(rows)}\nEach photo's result is in {arguments.out}")


def figures(arguments: argparse.Namespace) -> None:
    """Regenerate the ablation plots, on the samples or on a data set."""
    from helpers.evaluation.figures import measure, save_plots

    given = [name for name in datasets.READERS if getattr(arguments, name)]
    names = [part for name in arguments.only or ablations() for part in (COUNTSE if name == "countse" else [name])]
    # CountSE learns on FSC-147, and two of its figures score it on other data.
    transfers = {"countse_cars": ["carpk", "yolo"], "countse_crowds": ["shanghaitech"]}
    by_name = None
    if set(names) & set(COUNTSE) and not arguments.replot:
        lessons = datasets.read("fsc147", arguments.fsc147, split="train") if arguments.fsc147 else composed_lessons()
        by_name = ByName(lessons)
    layout = given[0] if given else None
    folder = arguments.out or Path(
        "figures" if layout == "fsc147" or (arguments.replot and not layout) else f"figures/{layout or 'samples'}"
    )
    jobs: dict[tuple[str | None, bool], list[str]] = {}
    for name in names:
        source = next((other for other in transfers[name] if other in given), None) if name in transfers else layout
        if name not in transfers or source or (arguments.replot and (folder / f"{name}.csv").exists()):
            jobs.setdefault((source, name in COUNTSE), []).append(name)
        else:
            print(f"{name} is left out: it needs --{' or --'.join(transfers[name])}")
    for (source, is_countse), group in jobs.items():
        if not arguments.replot:
            measure(*_photos_for(arguments, source, len(given) > 1), group, folder, by_name if is_countse else None)
        save_plots(folder, group)
    if "countse" in (arguments.only or []) and not arguments.replot:
        from helpers.classroom.word_labs import soft_exemplar_sheet

        soft_exemplar_sheet(*map(samples.load, ("coins", "citrus", "pencils"))).save(
            folder / "countse_soft_exemplars.jpg"
        )
    print(f"Wrote {sum(map(len, jobs.values()))} figures to {folder}")


def _photos_for(arguments: argparse.Namespace, layout: str | None, several: bool) -> tuple[list[samples.Example], str]:
    """The photos to score, and what to call them."""
    if not layout:
        return list(map(samples.load, samples.names()))[:: arguments.every], "model-labelled samples"
    category = None if several and layout not in ("coco", "yolo") else arguments.category
    examples = datasets.read(layout, getattr(arguments, layout), split=arguments.split, category=category)
    folder = Path(getattr(arguments, layout)).resolve().name
    return examples[
        :: arguments.every
    ], f"FSC-147 {arguments.split or 'val'} images" if layout == "fsc147" else f"{folder} images"


def train(arguments: argparse.Namespace) -> None:
    """Train CountSE on FSC-147 train. Run it again to resume."""
    from helpers.countse import training
    from helpers.countse.checkpoint import host_named

    kind, changes = host_named(arguments.host), dict(arguments.set)
    of_recipe = {name: changes.pop(name, usual) for name, usual in asdict(kind.recipe).items()}
    settings = make_settings(type(kind.defaults), asdict(kind.defaults) | changes, "CountSE, nor of its recipe")
    recipe, examples = type(kind.recipe)(**of_recipe), datasets.read("fsc147", arguments.fsc147, split="train")
    host = kind.untrained(settings, recipe.seed, arguments.weights)
    for epoch in training.train(host, examples, arguments.out.expanduser(), recipe, arguments.precision):
        print(", ".join(f"{name} {value:.4g}" for name, value in epoch.items()), flush=True)
    print(f"The checkpoint is in {arguments.out}")


def convert(arguments: argparse.Namespace) -> None:
    """Turn the CountSE authors' checkpoint into one of ours."""
    from helpers.countse.checkpoint import save_checkpoint
    from helpers.countse.convert import from_authors

    folder = arguments.folder.expanduser()
    if any(folder.glob("*")):
        raise FileExistsError(f"{folder} holds files already. Name a new folder.")
    save_checkpoint(from_authors(arguments.file.expanduser()), folder)
    print(f"The checkpoint is in {folder}")


def calibrate(arguments: argparse.Namespace) -> None:
    """Choose each method's threshold on FSC-147 train, and add them to a JSON file."""
    from helpers.evaluation.calibration import calibrate

    calibrate(arguments.fsc147.expanduser(), arguments.preset, arguments.out)
    print(arguments.out.read_text())


def bench(arguments: argparse.Namespace) -> None:
    """Time counting, preparing and the sliders beside the stock library."""
    from helpers.evaluation.bench import bench_counts, bench_labs
    from helpers.evaluation.bench_sizes import bench_sizes

    if arguments.only == "sizes":
        print(bench_sizes())
    if arguments.only in (None, "counts"):
        examples = (
            datasets.read("fsc147", arguments.fsc147) if arguments.fsc147 else list(map(samples.load, samples.names()))
        )
        spaced = examples[:: max(1, len(examples) // arguments.images)]
        print(bench_counts(spaced[: arguments.images], arguments.stock_prompts), end="\n\n", flush=True)
    if arguments.only in (None, "labs"):
        print(bench_labs())
