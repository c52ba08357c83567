"""The entry point of the `catjax` command, which lists the subcommands and reports their errors."""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

import catjax
from catjax.cli import options, quickstart
from catjax.cli.data import extract, overlap, prepare, stats
from catjax.cli.model import doctor, export, finetune, follow, train
from catjax.cli.summaries import calibrate, check, evaluate, judge, serve, summarize, sweep
from catjax.errors import CatjaxError
from catjax.io.progress import Notices

_COMMANDS = {
    "doctor": doctor,
    "extract": extract,
    "stats": stats,
    "overlap": overlap,
    "prepare": prepare,
    "train": train,
    "follow": follow,
    "export": export,
    "finetune": finetune,
    "summarize": summarize,
    "check": check,
    "calibrate": calibrate,
    "serve": serve,
    "evaluate": evaluate,
    "sweep": sweep,
    "judge": judge,
    "quickstart": quickstart,
}


def _quiet_orbax() -> None:
    """Silences the tracebacks that Orbax logs for a failed save, which catjax reports in a line."""

    def hook(unraisable: "sys.UnraisableHookArgs") -> None:
        if str(unraisable.exc_value) != "Event loop is closed":
            sys.__unraisablehook__(unraisable)

    sys.unraisablehook = hook
    for name in ("absl", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command line, prints any `CatjaxError` or `OSError`, and returns the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Results are UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("catjax")
    log.handlers, log.propagate = [Notices()], False
    log.setLevel(logging.INFO)
    _quiet_orbax()
    try:
        run(sys.argv[1:] if argv is None else argv)
    except BrokenPipeError:  # The reader, such as `head`, has closed the pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (CatjaxError, OSError) as error:
        print(f"catjax: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def run(argv: Sequence[str]) -> None:
    """Parses the arguments and runs the subcommand that they name. Its errors propagate."""
    parser = argparse.ArgumentParser(
        "catjax", description="Train, run and evaluate Copy and Transform news summarizers."
    )
    parser.add_argument("--version", action="version", version=f"catjax {catjax.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        about = module.__doc__
        command = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        command.register("action", None, options.StoreLast)
        module.add_arguments(command)
    if not argv or argv[0] not in _COMMANDS:
        parser.parse_args(argv)  # Prints the help, the version or an error, and exits.
    # Files and overrides may stand anywhere among the options.
    _COMMANDS[argv[0]].run(commands.choices[argv[0]].parse_intermixed_args(argv[1:]))
