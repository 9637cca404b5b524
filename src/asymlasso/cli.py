"""The `asymlasso` command. Each subcommand imports its module when it runs, so --help is quick."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from asymlasso.errors import ConvergenceError, InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="asymlasso",
        description="Select groups of variables under quantile, expectile or Lq loss.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, module: str, text: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=text, description=text.capitalize() + ".")
        sub.set_defaults(module=f"asymlasso.{module}")
        return sub

    init = command("init", "stages.scaffold", "lay out a study for Snakemake, with example data")
    init.add_argument("directory", type=Path, metavar="DIR")
    init.add_argument("--full", action="store_true", help="lay out the papers' full study")

    audit = command("audit", "stages.audit", "check a study's artifacts and certificates")
    audit.add_argument("directory", type=Path, metavar="DIR", nargs="?", default=Path())
    audit.add_argument(
        "--trace", type=Path, metavar="FILE", help="list the files behind one table or figure"
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Call `run` of the subcommand's module with the options, and return the exit status."""
    try:
        options = vars(_parser().parse_args(argv))
        return import_module(options.pop("module")).run(**options) or 0
    except (InputError, ConvergenceError, OSError) as error:
        print("asymlasso: error:", *str(error).split(), file=sys.stderr)
        return 1 if isinstance(error, ConvergenceError) else 2
    except KeyboardInterrupt:
        return 130
