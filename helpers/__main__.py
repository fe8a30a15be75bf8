"""The command line: `python -m helpers --help`."""

import argparse
import io
import sys

from helpers.arguments.checks import ArgumentTypeError
from helpers.commands import bench, calibrate, convert, evaluate, figures, handout, prepare, train

COMMANDS = prepare, handout, evaluate, figures, train, convert, calibrate, bench
INTERRUPTED = 130  # the shell's exit status for Ctrl+C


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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may lack a name's letters
    try:
        arguments.run(arguments)
    except (ArgumentTypeError, OSError, ValueError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        print("Interrupted before the end.", file=sys.stderr)
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
