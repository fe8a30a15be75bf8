"""Choose each method's threshold on FSC-147 train, and add them to a JSON file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--fsc147", metavar="DIR", type=Path, required=True)
    parser.add_argument("--preset", choices=["default", "paper"], default="default")
    parser.add_argument("--out", metavar="FILE", type=Path, default="thresholds.json")


def run(arguments: Namespace) -> None:
    from helpers.evaluation.calibration import calibrate

    calibrate(arguments.fsc147.expanduser(), arguments.preset, arguments.out)
    print(arguments.out.read_text())
