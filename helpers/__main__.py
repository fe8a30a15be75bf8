"""The command line: `python -m helpers --help`."""

import argparse
import sys

from helpers.commands import bench, calibrate, convert, evaluate, figures, handout, prepare, train

COMMANDS = prepare, handout, evaluate, figures, train, convert, calibrate, bench


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m helpers")
    subparsers = parser.add_subparsers(required=True, metavar="command")
    for command in COMMANDS:
        name = command.__name__.rpartition(".")[2]
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(run=command.run)
        command.add_arguments(subparser)
    return parser


def main(words: list[str] | None = None) -> None:
    arguments = make_parser().parse_args(words)
    try:
        arguments.run(arguments)
    except (OSError, TypeError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
