"""The experiment behind each committed figure. `reported.csv` has what the papers report."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

from helpers.evaluation.scoring import Method
from helpers.improved.settings import FINDING, IMPROVEMENTS, VERIFYING
from helpers.methods.thresholds import threshold_for
from helpers.tokens.metrics import METRICS
from helpers.tokens.settings import Settings


@dataclass(frozen=True)
class Experiment:
    """`methods` are compared with the first of them, at each value of the `sweep` if there is one.

    A method with "trained" settings is the classroom CountSE, trained with them once for each seed.
    """

    title: str
    methods: dict[str, Method]
    sweep: dict[str, list[float]] = field(default_factory=dict)
    axis: str = ""  # what to call the sweep
    layouts: tuple[str, ...] = ()  # if it needs photos of a certain kind

    @property
    def vary(self) -> dict[str, Any]:
        """As `ablate` takes it. A single method's sweep is compared with its own first value."""
        return self.sweep if len(self.methods) == 1 else {"method": self.methods, **self.sweep}

    @property
    def fixed(self) -> Method:
        return next(iter(self.methods.values())) if len(self.methods) == 1 else {}


def default_without(*names: str) -> Method:
    """The default less some improvements. Without likeness, it verifies as the paper does."""
    as_the_paper = {"metric": "ts-ss", "space": "token"} if "likeness" in names else {}
    return {"without": names} | as_the_paper


PAPER: Method = {"preset": "paper"}
# Tiles multiply the cost of every row, so only Table 1 and the ladder's last step use them.
UNTILED = default_without("tiles")
LADDER = {"the paper": PAPER} | {
    f"with {name}": default_without(*IMPROVEMENTS[place + 1 :])
    for place, name in enumerate(IMPROVEMENTS)
}
LEAVE_ONE_OUT = {"all but tiles": UNTILED} | {
    f"without {name}": default_without(name, "tiles") for name in (*FINDING, *VERIFYING)
}
_AROUND_OURS = [round(threshold_for(Settings()) * 2 ** (step / 2)) for step in range(-4, 5)]
_BUDGETS = [(16, 128), *product((8, 16, 32), (32, 64, 128))]  # the paper's own comes first

OF_TOKENS = {
    "table1_peers": Experiment(
        "Three exemplars (the paper's Table 1)",
        {
            "the paper's method": PAPER,
            "the same at threshold 300": PAPER | {"threshold": 300},
            "our default": {},
        },
    ),
    "table2_one_shot": Experiment(
        "One exemplar (the paper's Table 2)",
        {
            "the paper's method": PAPER | {"shots": 1},
            "our default, untiled": UNTILED | {"shots": 1},
        },
    ),
    "table3_metric": Experiment(
        "Metrics, each at its own threshold (the paper's Table 3)",
        {metric: PAPER | {"metric": metric} for metric in METRICS},
    ),
    "table4_budget": Experiment(
        "Iterations × prompts (the paper's Table 4)",
        {f"{n} × {k}": PAPER | {"iterations": n, "prompts": k} for n, k in _BUDGETS},
    ),
    "table5_space": Experiment(
        "Vector spaces, each at its own threshold (the paper's Table 5)",
        {
            f"{space}, {metric}": PAPER | {"space": space, "metric": metric}
            for metric, space in product(("ts-ss", "cosine"), ("token", "embedding"))
        },
    ),
    "temperature": Experiment(
        "Temperature",
        {"the paper's method": PAPER, "our default, untiled": UNTILED},
        {"temperature": [0.008, 0.016, 0.033, 0.066, 0.13, 0.26, 1.0]},
        "temperature",
    ),
    "threshold_paper": Experiment(
        "The paper's threshold",
        {"the paper's method": PAPER},
        {"threshold": list(dict.fromkeys([threshold_for(Settings()), 300, *_AROUND_OURS]))},
        "TS-SS threshold",
    ),
    "threshold_default": Experiment(
        "The default's threshold",
        {"our default, untiled": UNTILED},
        {"threshold": [0.88, 0.8, 0.82, 0.84, 0.86, 0.9, 0.92, 0.94, 0.96]},
        "likeness threshold",
    ),
    "sampling_against_grid": Experiment(
        "Sampling against a grid, over 8 iterations",
        {
            "grid": {"preset": "grid", "iterations": 8},
            "sampling": PAPER | {"iterations": 8, "stop_iou": 1},
        },
        {"prompts": [4, 8, 16, 32, 64, 128]},
        "prompts in each iteration",
    ),
    "ladder": Experiment("From the paper to our default: each row adds to the one above", LADDER),
    "leave_one_out": Experiment("The untiled default, less one improvement", LEAVE_ONE_OUT),
}


def _trained(**settings: Any) -> Method:
    return {"text": True, "trained": settings}


_PEERS: dict[str, Method] = {
    "thresholded OWL-ViT": {"text": True, "preset": "owl"},
    "classroom CountSE": _trained(),
}
OF_COUNTSE = {
    "countse_peers": Experiment(
        "Counting by name (CountSE's Table 1)", _PEERS | {"soft exemplars for SAM": {"text": True}}
    ),
    "countse_cars": Experiment(
        "Transfer to cars from above (CountSE's Table 2)",
        {name: method | {"text": "car"} for name, method in _PEERS.items()},
        layouts=("carpk", "yolo"),
    ),
    "countse_crowds": Experiment(
        "Transfer to crowds (CountSE's Table 3)", _PEERS, layouts=("shanghaitech",)
    ),
    "countse_modules": Experiment(
        "The classroom model's modules (CountSE's Table 4)",
        {
            "no exemplars": _trained(without=["exemplars"]),
            "selection": _trained(without=["clustering"]),
            "with clustering": _trained(),
            "the same, no cropping": _trained() | {"without": ["cropping"]},
        },
    ),
    "countse_n": Experiment(
        "The number of soft exemplars (CountSE's Table 5)",
        {f"N = {n}": _trained(exemplars=n) for n in range(14, 23, 2)},
    ),
    "countse_lambda": Experiment(
        "The weight of the focal loss (CountSE's Table 6)",
        {f"λ = {weight}": _trained(focal_weight=float(weight)) for weight in range(3, 8)},
    ),
}
EXPERIMENTS = OF_TOKENS | OF_COUNTSE
