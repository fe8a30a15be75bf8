"""Train CountSE on FSC-147 train. Run it again to resume."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict, replace
from pathlib import Path

from helpers.arguments.checks import make_settings
from helpers.commands.options import add_settings
from helpers.countse.settings import CountSESettings
from helpers.evaluation import datasets


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--fsc147", metavar="DIR", required=True)
    parser.add_argument(
        "--host",
        choices=["grounding-dino", "owl-vit"],
        default="grounding-dino",
        help="the paper's, or the classroom's",
    )
    parser.add_argument(
        "--weights",
        metavar="NAME",
        help="GroundingDINO's pretrained weights: a name on the hub, or a folder",
    )
    parser.add_argument("--precision", choices=["no", "bf16", "fp16"], help="mixed precision")
    parser.add_argument("--out", metavar="DIR", type=Path, default="runs/countse")
    add_settings(parser)


def run(arguments: Namespace) -> None:
    from helpers.hosts import training
    from helpers.hosts.checkpoint import host_named

    kind = host_named(arguments.host)
    changes = dict(arguments.set)
    of_recipe = {name: changes.pop(name) for name in asdict(kind.recipe) if name in changes}
    recipe = replace(kind.recipe, **of_recipe)
    of_model = kind.defaults.stored() | changes
    settings = make_settings(CountSESettings, of_model, "CountSE, nor of its recipe")

    examples = datasets.read("fsc147", arguments.fsc147, split="train")
    host = kind.untrained(settings, recipe.seed, arguments.weights)
    folder = arguments.out.expanduser()
    for epoch in training.train(host, examples, folder, recipe, arguments.precision):
        print(", ".join(f"{name} {value:.4g}" for name, value in epoch.items()), flush=True)
    print(f"The checkpoint is in {arguments.out}")
