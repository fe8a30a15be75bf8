"""The experiments behind each figure, and what the paper reports for them."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

from helpers.improved.settings import FINDING, IMPROVEMENTS, VERIFYING
from helpers.methods.thresholds import threshold_for
from helpers.tokens.metrics import METRICS
from helpers.tokens.settings import Settings

Method = dict[str, Any]
PAPER: Method = {"preset": "paper"}


@dataclass(frozen=True)
class Ablation:
    """Methods by (series, setting). With an `axis`, settings are numbers along it. Otherwise they are names."""

    title: str
    methods: dict[tuple[str, Any], Method]
    axis: str = ""
    reported: dict[tuple[str, Any], tuple[float, ...]] = field(
        default_factory=dict
    )  # MAE, RMSE and maybe prompts
    reported_on: str = "FSC-147's test split"


def named(values: dict[str, Any]) -> dict[tuple[str, Any], Any]:
    return {("", name): value for name, value in values.items()}


def default_without(*names: str) -> Method:
    """The default less some improvements. Without likeness, it verifies as the paper does."""
    return {"without": names} | (
        {"metric": "ts-ss", "space": "token"} if "likeness" in names else {}
    )


LADDER = {"the paper": PAPER} | {
    f"with {name}": default_without(*IMPROVEMENTS[n + 1 :]) for n, name in enumerate(IMPROVEMENTS)
}
# Tiles multiply the cost of every row, so only Table 1 and the ladder's last step use them.
UNTILED = default_without("tiles")
LEAVE_ONE_OUT = {"all but tiles": UNTILED} | {
    f"without {name}": default_without(name, "tiles") for name in (*FINDING, *VERIFYING)
}
_BUDGETS = list(product((8, 16, 32), (32, 64, 128)))


def ablations() -> dict[str, Ablation]:
    threshold = threshold_for(Settings())
    return {
        "table1_peers": Ablation(
            "Three exemplars (the paper's Table 1)",
            named(
                {
                    "the paper's method": PAPER,
                    "the same at threshold 300": PAPER | {"threshold": 300},
                    "our default": {},
                }
            ),
            reported=named(
                {
                    "FamNet (trained)": (22.08, 99.54),
                    "CFOCNet+ (trained)": (22.10, 112.71),
                    "C-DETR (trained)": (16.79, 123.56),
                    "BMNet+ (trained)": (14.62, 91.83),
                    "SAFECount (trained)": (14.32, 85.54),
                    "PseCo (trained)": (13.05, 112.86),
                    "LOCA (trained)": (10.79, 56.97),
                    "OmniCount": (18.63, 112.98),
                    "TFCounter": (18.56, 130.59),
                    "TFCAC": (12.26, 56.33),
                    "SAM": (42.48, 137.50),
                    "C-Anything": (27.97, 131.24),
                    "TFOC": (19.95, 132.16),
                    "the paper's method": (16.25, 133.11),
                }
            ),
        ),
        "table2_one_shot": Ablation(
            "One exemplar (the paper's Table 2)",
            named(
                {
                    "the paper's method": PAPER | {"shots": 1},
                    "our default, untiled": UNTILED | {"shots": 1},
                }
            ),
            reported=named(
                {
                    "CFOCNet (trained)": (28.60, 123.96),
                    "FamNet (trained)": (26.76, 110.95),
                    "BMNet+ (trained)": (16.89, 96.65),
                    "LOCA (trained)": (12.53, 75.32),
                    "TFCAC": (15.15, 69.16),
                    "C-Anything": (33.53, 142.28),
                    "TFOC": (22.96, 137.27),
                    "the paper's method": (18.57, 135.86),
                }
            ),
        ),
        "table3_metric": Ablation(
            "Metrics, each at its own threshold (the paper's Table 3)",
            named({metric: PAPER | {"metric": metric} for metric in METRICS}),
            reported=named(
                {
                    "ts-ss": (16.25, 133.11),
                    "cosine": (16.48, 133.94),
                    "l2": (16.53, 133.34),
                    "dot": (19.58, 134.51),
                }
            ),
        ),
        "table4_budget": Ablation(
            "Iterations × prompts (the paper's Table 4)",
            named({f"{n} × {k}": PAPER | {"iterations": n, "prompts": k} for n, k in _BUDGETS}),
            reported=named(
                {
                    "8 × 32": (29.10, 142.16, 252.96),
                    "8 × 64": (22.94, 138.17, 499.57),
                    "8 × 128": (18.90, 135.41, 987.53),
                    "16 × 32": (21.74, 137.33, 416.86),
                    "16 × 64": (18.13, 134.87, 767.73),
                    "16 × 128": (16.25, 133.11, 1438.22),
                    "32 × 32": (18.47, 134.95, 503.15),
                    "32 × 64": (17.00, 133.88, 871.20),
                    "32 × 128": (16.65, 132.69, 1596.45),
                }
            ),
        ),
        "table5_space": Ablation(
            "Vector spaces, each at its own threshold (the paper's Table 5)",
            named(
                {
                    f"{s}, {m}": PAPER | {"space": s, "metric": m}
                    for m, s in product(("ts-ss", "cosine"), ("token", "embedding"))
                }
            ),
            reported=named({"token, ts-ss": (16.25, 133.11), "embedding, ts-ss": (16.94, 133.71)}),
        ),
        "temperature": Ablation(
            "Temperature",
            {
                (name, t): method | {"temperature": t}
                for name, method in [
                    ("the paper's method", PAPER),
                    ("our default, untiled", UNTILED),
                ]
                for t in (0.008, 0.016, 0.033, 0.066, 0.13, 0.26, 1.0)
            },
            "temperature",
        ),
        "threshold_paper": Ablation(
            "The paper's threshold",
            {
                ("the paper's method", t): PAPER | {"threshold": t}
                for t in (300, *(round(threshold * 2 ** (k / 2)) for k in range(-4, 5)))
            },
            "TS-SS threshold",
        ),
        "threshold_default": Ablation(
            "The default's threshold",
            {
                ("our default, untiled", t / 100): UNTILED | {"threshold": t / 100}
                for t in range(80, 97, 2)
            },
            "likeness threshold",
        ),
        "sampling_against_grid": Ablation(
            "Sampling against a grid, over 8 iterations",
            {
                (name, 8 * k): {"preset": preset, "iterations": 8, "prompts": k, "stop_iou": 1}
                for name, preset in [("sampling", "paper"), ("grid", "grid")]
                for k in (4, 8, 16, 32, 64, 128)
            },
            "budget of prompts",
        ),
        "ladder": Ablation(
            "From the paper to our default: each row adds to the one above", named(LADDER)
        ),
        "leave_one_out": Ablation(
            "The untiled default, less one improvement", named(LEAVE_ONE_OUT)
        ),
    }
