"""The entry point of the `catjax` command, which lists the subcommands and reports their errors."""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

import catjax
from catjax.cli import data, evaluation, summaries, training
from catjax.cli.parsing import StoreLast
from catjax.cli.quickstart import quickstart
from catjax.errors import CatjaxError
from catjax.io.progress import Notices

_COMMANDS = {
    "doctor": training.doctor,
    "extract": data.extract,
    "stats": data.stats,
    "overlap": data.overlap,
    "prepare": data.prepare,
    "train": training.train,
    "follow": training.follow,
    "export": training.export,
    "finetune": training.finetune,
    "distill": training.distill,
    "summarize": summaries.summarize,
    "check": summaries.check,
    "calibrate": summaries.calibrate,
    "serve": summaries.serve,
    "evaluate": evaluation.evaluate,
    "sweep": evaluation.sweep,
    "judge": evaluation.judge,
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
    for name, command in _COMMANDS.items():
        about = command.function.__doc__
        subparser = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        subparser.register("action", None, StoreLast)
        for flag in command.flags:
            flag.add_to(subparser)
    if not argv or argv[0] not in _COMMANDS:
        parser.parse_args(argv)  # Prints the help, the version or an error, and exits.
    # Files and overrides may appear anywhere among the options.
    _COMMANDS[argv[0]].run(commands.choices[argv[0]].parse_intermixed_args(argv[1:]))
