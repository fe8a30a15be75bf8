"""Count many labelled photos, one at a time, and keep a line for each so that a run can resume."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from io import StringIO
from itertools import product
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from helpers.arguments.checks import tidy_text
from helpers.counting import choose_settings, count
from helpers.evaluation.errors import count_errors, match_radius, matches, point_errors
from helpers.networks.cache import digest, file_digest
from helpers.networks.progress import progress
from helpers.sam.models import resolve_model
from helpers.samples import Example

FORMAT = 1
Row = dict[str, Any]


def evaluate(
    examples: Sequence[Example],
    methods: Sequence[Row],
    seeds: Sequence[int],
    log: Path,
    teachers: Sequence[Example] = (),
    disposable: bool = False,
) -> list[list[Row]]:
    """For each method, a row for each photo and seed. Rows already in the log are not computed again.

    A method is `count`'s settings, and "shots": how many of a photo's labels are exemplars.
    With "text", it counts by that name, or by each example's own if it is True.
    With `teachers`, the exemplars are their boxes instead. A `disposable` log is a cache: damage in it is skipped.
    """
    described = [_describe(method) for method in methods]
    if any(method.get("text") is True for method in methods) and not all(
        example.text for example in examples
    ):
        raise ValueError(
            "These labels don't name every photo's objects. Give the name: --text apples. "
            "FSC-147's names are read from ImageClasses_FSC147.txt: a file name, a tab and a class on each line."
        )
    shared = [code_digest(), resolve_model()[1], *map(_example_digest, teachers)]
    done = {row["key"]: row for row in read_log(log, disposable) if "error" not in row}
    rows: list[list[Row]] = [[] for _ in methods]
    with _appending(log, disposable) as file, progress("Evaluating", len(examples), "photo") as bar:
        if file.tell() and not log.read_bytes().endswith(b"\n"):
            file.write("\n")  # ends a line that an interruption cut short
        for example in examples:
            photo, own = (
                _example_digest(example),
                replace(example),
            )  # its scene is freed with this copy
            for (number, method), seed in product(enumerate(methods), seeds):
                key = digest(repr((shared, photo, described[number], seed)).encode())
                if key not in done:
                    head = {
                        "format": FORMAT,
                        "key": key,
                        "image": example.name,
                        "seed": seed,
                        "settings": method,
                    }
                    done[key] = head | score(own, method | {"seed": seed}, teachers)
                    file.write(json.dumps(done[key], ensure_ascii=False) + "\n")
                rows[number].append(done[key])
            bar.update()
    return rows


def score(example: Example, method: Row, teachers: Sequence[Example] = ()) -> Row:
    """The count of one photo and how many of its points are right, or why it has none."""
    (shots, settings), start = split_shots(method), time.perf_counter()
    shots, labels = 0 if teachers else shots, np.reshape(np.asarray(example.points, float), (-1, 2))
    boxes, text = np.reshape(example.boxes, (-1, 4))[:shots], settings.pop("text", None)
    try:
        if text:
            if settings.get("checkpoint") or settings.get("preset") == "owl":
                del settings["seed"]  # they draw nothing
            result = count(example.scene, text=example.text if text is True else text, **settings)
        elif len(labels) or teachers:
            clicks = labels[: 0 if len(boxes) else shots].clip(0, example.scene.photo.size)
            elsewhere = [(teacher.scene, teacher.boxes) for teacher in teachers]
            result = count(
                example.scene, boxes=boxes, points=clicks, elsewhere=elsewhere, **settings
            )
            if len(clicks):
                boxes = np.vstack([run.in_photo(run.exemplars.box) for run in result.runs])
        else:
            raise ValueError("It has no labels to take exemplars from.")
    except ConnectionError:
        raise  # missing weights are no fault of this photo
    except (OSError, ValueError) as error:
        return {"truth": len(labels), "error": str(error)}
    radius = match_radius(
        np.vstack([boxes, *(teacher.boxes for teacher in teachers)]),
        labels,
        result.scene.photo.size,
    )
    return {
        "truth": len(labels),
        "count": result.count,
        "matched": matches(result.points, labels, radius),
        "prompts": result.prompts_used,
        "tiles": result.tiles,
        "seconds": round(time.perf_counter() - start, 3),
    }


def summarise(rows: Sequence[Row]) -> dict[str, float]:
    """Each error over the photos, averaged over the seeds. Rows that failed are left out: report them."""
    by_seed = defaultdict(list)
    for row in rows:
        if "error" not in row:
            by_seed[row["seed"]].append(
                (row["matched"], row["count"], row["truth"], row["prompts"])
            )
    summaries = []
    for matched, counts, truths, prompts in (np.transpose(group) for group in by_seed.values()):
        summaries.append(
            count_errors(counts, truths)
            | point_errors(matched, counts, truths)
            | {"prompts": prompts.mean()}
        )
    if not summaries:
        raise ValueError(f"No photo could be counted. {rows[0]['image']}: {rows[0]['error']}")
    return {name: float(np.mean([summary[name] for summary in summaries])) for name in summaries[0]}


def report(rows: Sequence[Row]) -> str:
    """The errors in words, and every photo that could not be counted."""
    failed = {row["image"]: row["error"] for row in rows if "error" in row}
    counted, seeds = (
        {row["image"] for row in rows} - failed.keys(),
        sorted({row["seed"] for row in rows}),
    )
    lines = [f"Measured here on {len(counted)} photos, as the mean of seeds {seeds}:"]
    lines += [f"  {name:<10}{value:9.3f}" for name, value in summarise(rows).items()]
    return "\n".join(
        lines
        + [
            f"Not counted, and not in these figures: {name}. {cause}"
            for name, cause in failed.items()
        ]
    )


def choose_teachers(examples: Sequence[Example], boxes: int) -> list[Example]:
    """Photos evenly spaced through the list, each with up to three of its boxes, `boxes` in all."""
    able = [example for example in examples if len(np.asarray(example.boxes)) >= min(boxes, 3)]
    photos = -(-boxes // 3)
    if len(able) < photos:
        raise ValueError(
            f"{boxes} exemplars from other photos need {photos} photos with boxes, and there are {len(able)}."
        )
    chosen = [able[int((k + 0.5) * len(able) / photos)] for k in range(photos)]
    return [
        replace(example, boxes=np.asarray(example.boxes)[: min(3, boxes - 3 * k)])
        for k, example in enumerate(chosen)
    ]


def read_log(log: Path, disposable: bool = False) -> Iterator[Row]:
    """The whole rows of a results file. Some other file is refused, so that we never append to it."""
    if not log.exists():
        return
    with log.open("rb") as lines:
        for line in lines:
            start = b'{"format": '
            if not (disposable or line.startswith(start) or start.startswith(line.strip())):
                raise ValueError(f"{log} is not a results file. Name another with --out.")
            with suppress(ValueError):  # cut short by an interruption
                yield json.loads(line)


def split_shots(method: Row) -> tuple[int, Row]:
    """A method's number of exemplars, and the rest of it, which `count` takes."""
    return method.get("shots", 3), {
        name: value for name, value in method.items() if name != "shots"
    }


def _appending(log: Path, disposable: bool) -> TextIO:
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        return log.open("a", encoding="utf-8", buffering=1)
    except OSError:
        if disposable:  # like the scenes beside it, it may be read-only
            return StringIO()
        raise


def _describe(method: Row) -> tuple:
    """Everything about a method that decides its counts, checked."""
    shots, rest = split_shots(method)
    text, checkpoint = rest.pop("text", None), rest.get("checkpoint")
    if isinstance(text, str):
        tidy_text(text)
    settings, weights = (
        choose_settings(**rest),
        sorted(Path(checkpoint).expanduser().glob("*.safetensors")) if checkpoint else [],
    )
    return shots, rest.get("preset"), settings, text, [file_digest(file) for file in weights]


def _example_digest(example: Example) -> str:
    labels = [np.asarray(values, float).tobytes() for values in (example.boxes, example.points)]
    with suppress(OSError):
        labels.append(Path(str(example.photo)).read_bytes())
    return digest(f"{example.name} {example.text}".encode(errors="replace"), *labels)


@cache
def code_digest() -> str:
    """Changes with the code that counts and scores, so that an edited method never reuses old rows."""
    package = Path(__file__).parents[1]
    patterns = (
        "[a-z]*.py",
        "sam/*.py",
        "tokens/*.py",
        "improved/*.py",
        "countse/*.py",
        "evaluation/errors.py",
        "evaluation/scoring.py",
    )
    return digest(
        *(path.read_bytes() for pattern in patterns for path in sorted(package.glob(pattern)))
    )
