"""The `derive` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

_COMMANDS = {
    "check": "check a claim, answer a question, or check the claims in files",
    "code": "turn a formula or a question into a verified function",
    "fit": "derive a fitting algorithm from a model, and run it on data",
    "grade": "check a class's submissions against a key",
}


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    options = _parser(arguments[0] if arguments else "").parse_intermixed_args(
        [_protected(each) for each in arguments[1:]]
    )
    from derive.errors import DeriveError

    try:
        for path in options.given_file:
            from proofs.files import read_text

            options.given += [line for line in read_text(path).split("\n") if line.strip()]
        return int(options.run(options))
    except DeriveError as error:
        from proofs.reports.text import printable

        print(f"derive: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as in `derive check … | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _parser(command: str) -> argparse.ArgumentParser:
    """Only the chosen subcommand is loaded. Without one, prints the help and exits."""
    if command not in _COMMANDS:
        overview = argparse.ArgumentParser(
            prog="derive", description="Check, mend and derive mathematics written in LaTeX."
        )
        choices = overview.add_subparsers(required=True, metavar="COMMAND")
        for name, summary in _COMMANDS.items():
            choices.add_parser(name, help=summary)
        overview.parse_args([command or "--help"])
    parser = argparse.ArgumentParser(prog=f"derive {command}", description=_COMMANDS[command].capitalize() + ".")
    parser.add_argument("--given", action="append", default=[], metavar="H", help="a hypothesis; may be repeated")
    parser.add_argument(
        "--given-file", action="append", default=[], type=Path, metavar="F", help="one hypothesis a line"
    )
    module = import_module(f"proofs.commands.{command}")
    module.add_arguments(parser)
    parser.set_defaults(run=module.run)
    return parser


def _protected(argument: str) -> str:
    """A formula such as -1<x<1 is no option; with a space in it, argparse knows that too."""
    is_formula = (
        argument.startswith("-") and not argument.startswith("--") and any(sign in argument for sign in "=<>\\")
    )
    return argument + " " if is_formula else argument
