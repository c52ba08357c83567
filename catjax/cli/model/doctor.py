"""Check that this machine is ready to train and decode, and measure its speed."""

import argparse
import dataclasses
import json
from typing import TYPE_CHECKING

import catjax
from catjax.cli import options
from catjax.errors import CatjaxError

if TYPE_CHECKING:
    from catjax.jobs.doctor import Finding


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds this command's options to its parser."""
    parser.add_argument("--config", help="to measure (default: cat-cpu on a CPU, else cat-modern)")
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="as in train.batch_size=64"
    )
    parser.add_argument("--workdir", metavar="RUN", help="test that all hosts can use this folder")
    parser.add_argument("--quick", action="store_true", help="measure neither speed nor memory")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options.add_device(parser)
    options.add_hosts(parser)


def run(args: argparse.Namespace) -> None:
    """Prints each finding as it comes, and fails unless the machine is ready."""
    from catjax.models import devices
    from catjax.training import hosts

    options.join_hosts(args)
    if args.device == "cpu":
        devices.require("cpu")
    devices.require(None)
    given = options.given(args, "json", "distributed", "coordinator", "host")
    found = catjax.doctor(**given, on_finding=_show if hosts.is_first() and not args.json else None)
    if hosts.is_first():
        versions = ", ".join(f"{name} {version}" for name, version in found.versions.items())
        print(
            json.dumps(dataclasses.asdict(found))
            if args.json
            else f"{'':6} {'versions':12} {versions}"
        )
    if failed := [finding for finding in found.findings if not finding.ok]:
        raise CatjaxError(f"not ready. {failed[0].name}: {failed[0].detail}. {failed[0].remedy}")


def _show(finding: "Finding") -> None:
    remedy = f"\n{'':19} {finding.remedy}" * (not finding.ok)
    print(
        f"{'ok' if finding.ok else 'FAILED':6} {finding.name:12} {finding.detail}{remedy}",
        flush=True,
    )
