"""Arguments that several commands share."""

import json
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

from helpers.files.labels import coco


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def setting(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    with suppress(ValueError):
        return name, json.loads(value)
    return name, value.split(",") if name == "without" else value


def add_settings(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        type=setting,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="any setting",
    )


def add_choice_of_photos(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--split", help="such as val. FSC-147's default is val, CARPK's and ShanghaiTech's test"
    )
    parser.add_argument(
        "--category", help="a class's name or number, or the value of a mask's objects"
    )
    parser.add_argument(
        "--crowds", choices=coco.CROWDS, help="what to do with COCO labels marked iscrowd"
    )
    parser.add_argument(
        "--frame",
        choices=coco.FRAMES,
        help="whether COCO boxes were drawn after a photo's EXIF turn, or before it",
    )
    parser.add_argument(
        "--every", type=positive, default=1, metavar="N", help="use every Nth photo"
    )


def label_options(arguments: Namespace) -> dict[str, Any]:
    """Those of the arguments above that a data set's reader takes."""
    return {name: getattr(arguments, name) for name in ("split", "category", "crowds", "frame")}
