"""Arguments that several commands share."""

import json
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any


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
        "--split", help="by default val for FSC-147, and test for CARPK and ShanghaiTech"
    )
    parser.add_argument("--category", help="a COCO category's name or a YOLO class number")
    parser.add_argument(
        "--every", type=positive, default=1, metavar="N", help="use every Nth photo"
    )
