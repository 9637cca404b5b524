"""The `asymlasso` command. Each subcommand imports its module when it runs, so --help is quick."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from asymlasso.errors import ConvergenceError, InputError

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
_MANY: dict[str, Any] = {"nargs": "+", "action": "extend"}
_LISTS: dict[str, Any] = {"nargs": "+", "action": "append"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _section(parser: argparse.ArgumentParser, title: str) -> Callable[..., object]:
    """Adds options that are passed on only if given, so that each default has one home."""
    return partial(parser.add_argument_group(title).add_argument, default=argparse.SUPPRESS)


def _reading_options(parser: argparse.ArgumentParser) -> None:
    add = _section(parser, "reading the file")
    add("--missing", metavar="CODE", help="codes for a missing value, besides NA", **_MANY)
    add("--sheet", metavar="NAME", help="the sheet to read, in an Excel file")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or ,")
    add("--encoding", metavar="NAME", help="if not UTF-8, such as cp1252 or utf-16")


def _fit_options(parser: argparse.ArgumentParser) -> None:
    from asymlasso.settings import Settings  # imports pydantic, which is slow

    parser.usage = "%(prog)s FILE --response COLUMN --out DIR [options]"
    add = _section(parser, "input and output")
    add("file", nargs="?", metavar="FILE", help="a CSV, TSV, Excel or Parquet table")
    add("--response", metavar="COLUMN", help="the column to model")
    add("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    add("--config", type=Path, metavar="YAML", help="repeat a run; other options override it")

    add = _section(parser, "groups (default: each column is one; in names, * matches any text)")
    add("--formula", metavar="F", help="such as 'bs(age, df=4) + site * dose'")
    add("--group", dest="groups", metavar=("NAME", "COLUMN"), help="one for each group", **_LISTS)
    add("--ignore", metavar="COLUMN", help="columns to leave out", **_MANY)
    add("--factors", metavar="COLUMN", help="columns whose numbers stand for levels", **_MANY)
    add("--levels", metavar=("COLUMN", "LEVEL"), help="a factor's levels, in order", **_LISTS)
    add("--unpenalised", metavar="GROUP", help="groups that always stay in the model", **_MANY)
    add("--fused", action="store_true", help="let neighbouring groups have equal coefficients")
    add("--fuse", metavar="GROUP", help="fuse only these, or a factor's levels", **_LISTS)
    add("--sample-weight", metavar="COLUMN", help="a weight for each row")

    add = _section(parser, "method (defaults in brackets; docs/method.md explains each)")
    add("--tau", dest="taus", metavar="T", help="levels in (0, 1), or auto (0.5)", **_MANY)
    add("--q", dest="qs", nargs=1, metavar="Q", help="1 for quantiles, 2 for expectiles (2)")
    add("--preset", metavar="NAME", help="default, paper or group_lasso")
    for name, setting in Settings.model_fields.items():
        if setting.description:  # passed on as text: Settings converts and checks it
            option, text = f"--{name.replace('_', '-')}", setting.description
            if setting.default is not None:
                text += f" ({str(setting.default).lower()})"
            if setting.annotation is bool:
                add(option, metavar="BOOL", help=text, nargs="?", const=True)
            else:
                add(option, metavar="VALUE", help=text)

    add = _section(parser, "folds and test rows")
    add("--folds", metavar="K", help="the number of folds (5)")
    scheme = parser.add_argument_group(
        "fold schemes (default: random, or blocked if rows turn out to be a time series)"
    )
    one = partial(scheme.add_mutually_exclusive_group().add_argument, default=argparse.SUPPRESS)
    one("--random", action="store_true", help="random folds, for independent rows")
    one("--blocked", action="store_true", help="folds of consecutive rows, for a time series")
    one("--forward", action="store_true", help="blocked folds that train on earlier rows only")
    one("--keep-together", metavar="COLUMN", help="clusters of dependent rows, such as people")
    one("--fold-column", metavar="COLUMN", help="your own fold for each row")
    add("--test", metavar="SHARE", help="hold out this share of rows; the last, of a time series")
    add("--test-column", metavar="COLUMN", help="hold out the rows marked 1, true or test")
    add("--seed", metavar="N", help="the seed of folds, test rows and resamples (0)")

    add = _section(parser, "inference")
    counted = partial(add, nargs="?", const=True, type=int, metavar="N")
    add("--level", type=float, metavar="P", help="the confidence level of the intervals (0.95)")
    counted("--frequencies", help="how often each group is selected in N resamples (100)")
    counted("--p-values", help="p-values that allow for selection, from N sample splits (25)")
    add("--jobs", type=int, metavar="N", help="threads for folds and resamples (every core)")
    _reading_options(parser)


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="asymlasso",
        description="Select groups of variables under quantile, expectile or Lq loss.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, module: str, text: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=text, description=f"{text[0].upper()}{text[1:]}.")
        sub.set_defaults(module=f"asymlasso.{module}")
        return sub

    fit = command("fit", "cli.fit", "fit a model to a table, and write the results")
    if "fit" in argv:
        _fit_options(fit)

    predict = command("predict", "cli.predict", "predict a new table with a saved model")
    predict.add_argument("model", type=Path, metavar="MODEL", help="a fit's folder, or model.json")
    predict.add_argument("file", metavar="FILE", help="the table to predict")
    predict.add_argument("--out", type=Path, metavar="CSV", help="default: standard output")
    add = _section(predict, "more columns")
    add("--level", type=float, metavar="P", help="a prediction interval of this level, such as 0.8")
    add("--keep", metavar="COLUMN", help="columns to copy, such as ids", **_MANY)
    _reading_options(predict)

    init = command("init", "study.scaffold", "lay out a study for Snakemake, with example data")
    init.add_argument("directory", type=Path, metavar="DIR", help="the folder of the new study")
    init.add_argument("--full", action="store_true", help="lay out the papers' full study")

    audit = command("audit", "study.audit", "check a study's artifacts and certificates")
    audit.add_argument(
        "directory", type=Path, metavar="DIR", nargs="?", default=Path(), help="the study (.)"
    )
    audit.add_argument(
        "--trace", type=Path, metavar="FILE", help="list the files behind one table or figure"
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Call `run` of the subcommand's module with the options, and return the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # names that the terminal cannot show
    if argv is None:  # the process is ours
        # Imports make many objects and no garbage. Looking for it takes a sixth of a small fit.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        argv = sys.argv[1:]
    try:
        options = vars(_parser(argv).parse_args(argv))
        return import_module(options.pop("module")).run(**options) or 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, ConvergenceError, OSError, MemoryError) as error:
        print("asymlasso: error:", *(str(error) or "out of memory").split(), file=sys.stderr)
        return 1 if isinstance(error, ConvergenceError) else 2
    except KeyboardInterrupt:
        return 130
