"""The command line: `python -m helpers --help`. What each command does is in `commands.py`."""

import argparse
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from helpers.commands import bench, calibrate, convert, evaluate, figures, handout, prepare, train
from helpers.counting import PRESETS
from helpers.course import NOTEBOOKS
from helpers.evaluation import datasets
from helpers.evaluation.ablations import ablations
from helpers.evaluation.countse_figures import COUNTSE


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def setting(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value.split(",") if name == "without" else value


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m helpers")
    commands = parser.add_subparsers(required=True, metavar="command")
    add = {}
    for command in (prepare, handout, evaluate, figures, train, convert, calibrate, bench):
        subparser = commands.add_parser(command.__name__, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(command=command)
        add[command] = subparser.add_argument

    add[prepare]("photos", nargs="*", metavar="PHOTO", help="by default, the notebooks' photos")
    add[prepare]("--model", help="base, large, huge or an official .pth file")
    add[prepare](
        "--share", metavar="DIR", type=Path, help="fill this folder, weights included, as a class's shared cache"
    )
    add[handout]("folder", metavar="DIR", type=Path)
    add[handout]("--notebooks", metavar="DIR", type=Path, default=NOTEBOOKS, help="where to read them")
    add[evaluate]("layout", choices=datasets.READERS)
    add[evaluate]("folder", metavar="DIR")
    add[evaluate]("--preset", choices=PRESETS, default="default")
    add[evaluate]("--text", nargs="?", const=True, metavar="NAME", help="count by this name, or by the labels' own")
    add[evaluate]("--checkpoint", metavar="DIR", help="count by name with a trained CountSE")
    add[evaluate]("--shots", type=positive, default=3, help="how many of a photo's labels are exemplars")
    add[evaluate]("--elsewhere", type=positive, metavar="N", help="take N exemplars from other photos instead")
    add[evaluate]("--seeds", type=int, nargs="+", default=[0, 1, 2])
    add[evaluate]("--out", metavar="FILE", type=Path, default="results.jsonl")
    for layout in datasets.READERS:
        add[figures](f"--{layout}", metavar="DIR", help=f"use a data set in the {layout} layout")
    add[figures](
        "--only",
        choices=[*ablations(), "countse", *COUNTSE],
        nargs="+",
        action="extend",
        metavar="NAME",
        help="of: %(choices)s",
    )
    add[figures]("--replot", action="store_true", help="redraw from the CSVs")
    add[figures](
        "--out", metavar="DIR", type=Path, help="by default figures for FSC-147, and a folder in it for the rest"
    )
    for command in (evaluate, figures):
        add[command]("--split", help="by default val for FSC-147, and test for CARPK and ShanghaiTech")
        add[command]("--category", help="a COCO category's name or a YOLO class number")
        add[command]("--every", type=positive, default=1, metavar="N", help="use every Nth photo")
    add[train]("--fsc147", metavar="DIR", required=True)
    add[train](
        "--host",
        choices=["grounding-dino", "owl-vit"],
        default="grounding-dino",
        help="the paper's, or the classroom's",
    )
    add[train]("--weights", metavar="NAME", help="GroundingDINO's pretrained weights: a name on the hub, or a folder")
    add[train]("--precision", choices=["no", "bf16", "fp16"], help="mixed precision")
    add[train]("--out", metavar="DIR", type=Path, default="runs/countse")
    for command in (evaluate, train):
        add[command](
            "--set", type=setting, nargs="+", action="extend", default=[], metavar="NAME=VALUE", help="any setting"
        )
    add[convert]("file", metavar="FILE", type=Path)
    add[convert]("folder", metavar="DIR", type=Path)
    add[calibrate]("--fsc147", metavar="DIR", type=Path, required=True)
    add[calibrate]("--preset", choices=["default", "paper"], default="default")
    add[calibrate]("--out", metavar="FILE", type=Path, default="thresholds.json")
    add[bench]("--fsc147", metavar="DIR", help="use evenly spaced val images in place of the samples")
    add[bench]("--images", type=positive, default=10)
    add[bench]("--stock-prompts", type=positive, default=64, help="how many to time on each photo")
    add[bench]("--only", choices=["counts", "labs", "sizes"])
    return parser


def main(words: list[str] | None = None) -> None:
    arguments = make_parser().parse_args(words)
    try:
        arguments.command(arguments)
    except (OSError, TypeError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
