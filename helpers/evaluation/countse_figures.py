"""`python -m helpers figures --only countse`: the second paper's tables, on the classroom model."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from helpers.countse.settings import CountSESettings
from helpers.evaluation.ablations import Ablation, Method, named
from helpers.evaluation.scoring import Row, code_digest, evaluate
from helpers.networks.cache import cache_folder, digest
from helpers.networks.progress import progress
from helpers.samples import Example

VAL = "FSC-147's val split"
OWL, CLASSROOM, BRIDGE = "thresholded OWL-ViT", "classroom CountSE", "soft exemplars for SAM"
PEERS: dict[str, Method] = {OWL: {"preset": "owl"}, CLASSROOM: {"trained": {}}}
COUNTSE = {
    "countse_peers": Ablation(
        "Counting by name (CountSE's Table 1)",
        named(PEERS | {BRIDGE: {}}),
        reported=named(
            {
                "ZSC": (26.93, 88.63),
                "CLIP-Count": (18.79, 61.18),
                "VLCounter": (18.06, 65.13),
                "CounTX": (17.10, 65.61),
                "CountGD": (12.14, 47.51),
                "GroundingDINO": (12.07, 57.02),
                "GroundingREC": (10.06, 58.62),
                "CountSE": (8.51, 54.93),
            }
        ),
        reported_on=VAL,
    ),
    "countse_cars": Ablation(
        "Transfer to cars from above (CountSE's Table 2)",
        named({name: method | {"text": "car"} for name, method in PEERS.items()}),
        reported=named(
            {
                "CLIP-Count": (11.96, 16.61),
                "CounTX": (8.13, 10.87),
                "VLCounter": (6.46, 8.68),
                "CountGD": (3.83, 5.41),
                "CountSE": (2.79, 4.20),
            }
        ),
        reported_on="CARPK's test split",
    ),
    "countse_crowds": Ablation(
        "Transfer to crowds (CountSE's Table 3)",
        named(PEERS),
        reported=named(
            {
                "CounTX": (219.8, 351.0),
                "CLIP-Count": (192.6, 308.4),
                "CountGD": (141.9, 258.0),
                "CountSE": (129.7, 258.3),
            }
        ),
        reported_on="ShanghaiTech A's test split",
    ),
    "countse_modules": Ablation(
        "The classroom model's modules (CountSE's Table 4)",
        named(
            {
                "no exemplars": {"trained": {"without": ["exemplars"]}},
                "selection": {"trained": {"without": ["clustering"]}},
                "with clustering": {"trained": {}},
                "the same, no cropping": {"trained": {}, "without": ["cropping"]},
            }
        ),
        reported=named(
            {
                "no exemplars": (12.07, 57.02),
                "selection": (8.56, 49.31),
                "with clustering": (8.51, 54.93),
            }
        ),
        reported_on=VAL,
    ),
    "countse_n": Ablation(
        "The number of soft exemplars (CountSE's Table 5)",
        named({f"N = {n}": {"trained": {"exemplars": n}} for n in range(14, 23, 2)}),
        reported=named(
            {
                "N = 14": (9.19, 56.01),
                "N = 16": (8.99, 53.37),
                "N = 18": (8.51, 54.93),
                "N = 20": (9.08, 55.86),
                "N = 22": (9.04, 56.18),
            }
        ),
        reported_on=VAL,
    ),
    "countse_lambda": Ablation(
        "The weight of the focal loss (CountSE's Table 6)",
        named(
            {
                f"λ = {weight}": {"trained": {"focal_weight": float(weight)}}
                for weight in range(3, 8)
            }
        ),
        reported=named(
            {
                "λ = 3": (9.12, 56.49),
                "λ = 4": (8.75, 48.23),
                "λ = 5": (8.51, 54.93),
                "λ = 6": (8.81, 58.92),
                "λ = 7": (9.13, 61.97),
            }
        ),
        reported_on=VAL,
    ),
}


class ByName:
    """Scores methods by name. One with "trained" settings is trained on `lessons` once for each seed, in the cache."""

    def __init__(self, lessons: Sequence[Example]) -> None:
        self.lessons = lessons
        self.prepared: dict[CountSESettings, Any] = {}

    def __call__(
        self,
        examples: Sequence[Example],
        methods: Sequence[Method],
        seeds: Sequence[int],
        log: Path,
    ) -> list[list[Row]]:
        runs = []
        with progress("Training", len(methods) * len(seeds), "model") as bar:
            for method, seed in product(methods, seeds):
                run = {"text": True} | {
                    name: value for name, value in method.items() if name != "trained"
                }
                runs.append(
                    run
                    | (
                        {"checkpoint": str(self.checkpoint(method["trained"], seed))}
                        if "trained" in method
                        else {}
                    )
                )
                bar.update()
        trained = iter(
            evaluate(
                examples, [run for run in runs if "checkpoint" in run], [0], log, disposable=True
            )
        )
        plain = iter(
            evaluate(
                examples,
                [run for run in runs[:: len(seeds)] if "checkpoint" not in run],
                seeds,
                log,
                disposable=True,
            )
        )
        results = []
        for method in methods:
            if "trained" in method:
                by_photo = zip(*(next(trained) for _ in seeds), strict=True)
                results.append(
                    [
                        row | {"seed": seed}
                        for rows in by_photo
                        for row, seed in zip(rows, seeds, strict=True)
                    ]
                )
            else:
                results.append(next(plain))
        return results

    def checkpoint(self, changes: Method, seed: int) -> Path:
        from helpers.hosts.checkpoint import load_checkpoint  # these load PyTorch
        from helpers.hosts.head import OwlHost
        from helpers.hosts.training import train

        settings = replace(OwlHost.defaults, **changes)
        folder = (
            cache_folder()
            / "countse"
            / digest(repr((code_digest(), settings, seed, self.lessons)).encode())
        )
        with suppress(OSError, ValueError):
            load_checkpoint(folder)
            return folder
        host, unfinished = OwlHost(settings, seed), folder.with_suffix(".part")
        host.lessons = self.prepared.setdefault(
            replace(settings, focal_weight=0), {}
        )  # λ doesn't touch the inputs
        for stale in (folder, unfinished):
            shutil.rmtree(stale, ignore_errors=True)
        list(train(host, self.lessons, unfinished, replace(host.recipe, seed=seed)))
        return unfinished.rename(folder)
