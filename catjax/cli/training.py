"""The commands that check a machine, train or distill a model, follow its run and export it."""

import dataclasses
import json
import textwrap
from typing import Any

import catjax
from catjax.cli import flags
from catjax.cli.parsing import Flag, Group, OneOf, address, command, part, positive, whole
from catjax.cli.summaries import printable
from catjax.data.options import OPTIONS
from catjax.errors import CatjaxError

_RUN = Flag("run RUN", "the --workdir of `train`")
_HOSTS = Group(
    "several hosts, each of which runs the same command",
    Flag("--distributed", "find the others through Slurm or Cloud TPU", action="store_true"),
    Flag("--coordinator NAME:PORT", "or else, where host 0 listens", address),
    Flag("--host I/N", "with it, this host's number from 0", part),
)
_BUDGET = (
    Flag("--minutes X", "of training", float),
    Flag("--epochs X", "passes over the pairs", float),
    Flag("--steps N", "updates", positive),
)
_PLAN = Group(
    "with --dry-run, plan the run for a machine that need not be here",
    Flag("--target CHIPxN", "a100, a100-40gb, h100, l4, v5e or v6e, and any count, as in h100x8"),
    Flag("--utilization X", "the share of peak FLOP/s to assume (default: 0.3)", float),
    Flag("--time-only", "estimate the time, and compile nothing", action="store_true"),
)


def _pop_plan(options: dict[str, Any], dry_run: bool) -> dict[str, Any]:
    """Removes the flags of `_PLAN` from `options`, and returns any arguments for `catjax.plan`."""
    names = ["target", "utilization"]
    given = {name: options.pop(name) for name in names if name in options}
    given |= {"compile": False} if options.pop("time_only") else {}
    if given and not (dry_run and "target" in given):
        raise CatjaxError("planning needs both --dry-run and --target")
    if given:
        flags.use_device("cpu")  # A trainer may hold the accelerator.
    return given


def _join_hosts(options: dict[str, Any]) -> None:
    """Removes the flags of `_HOSTS` from `options`, and waits for any hosts that they name."""
    from catjax.training import hosts

    coordinator, host = options.pop("coordinator", None), options.pop("host", None)
    if (coordinator is None) != (host is None):
        raise CatjaxError("--coordinator and --host need each other")
    if options.pop("distributed") or coordinator:
        hosts.join(coordinator, host)


@command(
    Flag("--config", "to check and measure (default: cat-cpu on a CPU, else cat-modern)"),
    Flag("overrides KEY=VALUE", "as in train.batch_size=64", nargs="*"),
    Flag("--workdir RUN", "test that all hosts can use this folder"),
    Flag("--quick", "measure neither speed nor memory", action="store_true"),
    Flag("--json", "print one JSON object", action="store_true", dest="as_json"),
    flags.DEVICE,
    _HOSTS,
)
def doctor(as_json: bool, **options: Any) -> None:
    """Check that this machine is ready to train and decode, and measure its speed."""
    from catjax.jobs.doctor import Finding
    from catjax.models import devices
    from catjax.training import hosts

    def show(finding: Finding) -> None:
        status = "ok" if finding.ok else "FAILED"
        remedy = f"\n{'':19} {finding.remedy}" * (not finding.ok)
        print(f"{status:6} {finding.name:12} {finding.detail}{remedy}", flush=True)

    _join_hosts(options)
    if options.get("device") == "cpu":
        devices.require("cpu")
    devices.require(None)
    found = catjax.doctor(**options, on_finding=show if hosts.is_first() and not as_json else None)
    if hosts.is_first() and as_json:
        print(json.dumps(dataclasses.asdict(found)))
    elif hosts.is_first():
        versions = ", ".join(f"{name} {version}" for name, version in found.versions.items())
        print(f"{'':6} {'versions':12} {versions}")
    if failed := [finding for finding in found.findings if not finding.ok]:
        raise CatjaxError(f"not ready. {failed[0].name}: {failed[0].detail}. {failed[0].remedy}")


@command(
    flags.CONFIG,
    Flag("--data DATA", "the folder that `prepare` wrote"),
    Flag("--workdir RUN", "the folder for checkpoints and logs"),
    Flag("--dry-run", "print the config and the parameter count, and stop", action="store_true"),
    Flag("overrides KEY=VALUE", "as in train.steps=1000", nargs="*"),
    flags.DEVICE,
    Flag(
        "--profile N",
        "record a profiler trace of N steps, after the first 10, in RUN/tensorboard",
        whole,
    ),
    _PLAN,
    _HOSTS,
)
def train(config: str, overrides: list[str], dry_run: bool, **options: Any) -> None:
    """Train a model, or resume its run."""
    from catjax.jobs.train import describe
    from catjax.models import devices
    from catjax.models.families import load_config

    settings = load_config(config, overrides)
    if planning := _pop_plan(options, dry_run):
        print(catjax.plan(settings, data=options.get("data"), **planning))
        return
    if dry_run:
        print(describe(settings, options.get("data")))
        return
    if not (options.get("data") and options.get("workdir")):
        raise CatjaxError("train needs --data and --workdir, or --dry-run")
    _join_hosts(options)
    devices.require(options.pop("device", None))
    catjax.train(settings, **options)


@command(
    _RUN,
    Flag("--data", "a folder that `prepare` wrote", required=True),
    Flag("--articles N", "of its validation set (default: 500)", positive),
    Flag("--wait MINUTES", "give up after this long without a new checkpoint (default: 60)", whole),
    flags.checker("the run's train.checker"),
    flags.THRESHOLD,
    Flag("--device", "run on this kind of device or fail (default: cpu)", choices=flags.DEVICES),
)
def follow(device: str = "cpu", **options: Any) -> None:
    """Decode each new checkpoint of a run and log its scores, beside the trainer."""
    from catjax.training.logs import headline

    flags.use_device(device)
    catjax.follow(**options, on_step=lambda *x: print(headline(*x), flush=True))


@command(
    _RUN,
    Flag("--out MODEL", "the folder to write", required=True),
    OneOf(
        Flag("--step", "a kept checkpoint (default: lowest validation loss)", positive),
        Flag("--average N", "the mean of the last N checkpoints", positive),
    ),
    Flag(
        "--format",
        "transformers needs a run that started from a pretrained model",
        choices=("catjax", "transformers"),
    ),
    Flag("overrides KEY=VALUE", "the model's defaults, as in decode.beam=4", nargs="*"),
)
def export(**options: Any) -> None:
    """Write a run's best checkpoint as a self-contained model folder."""
    flags.use_device("cpu")  # A trainer may hold the accelerator.
    catjax.export(**options)


@command(
    Flag(
        "pairs PAIRS",
        "any source that `prepare` reads. Overrides such as train.learning_rate=1e-4 also go here",
        nargs="+",
    ),
    Flag(
        "--model BASE",
        "a pretrained model by its folder or hub name, or a folder that `export` wrote",
        required=True,
    ),
    Flag("--out DIR", "the folder to write", required=True),
    Group("budget (training ends at the first limit; default: 60 minutes or 3 epochs)", *_BUDGET),
    Flag(
        "--validation SOURCE",
        "validation pairs; may be repeated (default: up to 64 of the pairs)",
        action="append",
    ),
    flags.DEFAULT_STYLE,
    Flag(
        "--adapter-rank R",
        "train only low-rank adapters, or with 0 all weights "
        "(default: 16 for a model of over 200 million parameters, else 0)",
        whole,
    ),
    Flag(
        "--contrastive",
        "also learn to score the model's own summaries in the order of this metric",
        choices=("rouge", "support", "mix"),
    ),
    Flag("--articles N", "validation articles to summarize before and after (default: 50)", whole),
    flags.checker("overlap"),
    Flag("--workdir FOLDER", "for the data, checkpoints and logs (default: DIR-work)"),
    flags.DEVICE,
    Flag("--dry-run", "print the plan for --target, and stop", action="store_true"),
    _PLAN,
    _HOSTS,
    flags.reading("article", "summary"),
)
def finetune(pairs: list[str], dry_run: bool, device: str | None = None, **options: Any) -> None:
    """Fine-tune a model on a file of articles and summaries, and export it."""
    from tabulate import tabulate

    from catjax.models import devices

    pairs, overrides = flags.split_overrides(pairs)
    if planning := _pop_plan(options, dry_run):
        keys = [key for key in ("adapter_rank", "minutes", "epochs", "steps") if key in options]
        own = [f"train.{key}={options[key]}" for key in keys]
        if "contrastive" in options:
            raise CatjaxError("--dry-run cannot plan --contrastive; use `train --dry-run`")
        print(catjax.plan(finetune=options["model"], overrides=[*own, *overrides], **planning))
        return
    if dry_run:
        raise CatjaxError("planning needs both --dry-run and --target")
    _join_hosts(options)
    devices.require(device)
    tuned = catjax.finetune(pairs, overrides=overrides, **options)
    for example in tuned.examples:
        print(printable(example["id"]))
        for label in ("reference", "before", "after"):
            text = "\n".join(map(printable, example[label].splitlines()))
            print(f"  {label:<10} {textwrap.indent(text, ' ' * 13).lstrip()}")
        print()
    if rows := [(name, score, tuned.after[name]) for name, score in tuned.before.items()]:
        print(tabulate(rows, ("", "before", "after"), floatfmt=".1f"))


@command(
    Flag(
        "articles ARTICLES",
        "any source that `summarize` reads. Overrides such as train.seed=1 also go here",
        nargs="+",
    ),
    Flag("--teacher MODEL", "any model that `summarize` runs", required=True),
    Flag("--out DIR", "the folder to write", required=True),
    Flag("--pairs SOURCE", "real pairs to train on too; may be repeated", action="append"),
    Flag(
        "--validation SOURCE",
        "validation pairs; may be repeated (default: some of the training pairs)",
        action="append",
    ),
    Flag("--limit N", "summarize only the first N articles", positive),
    Group(
        "student (default: the teacher's copy)",
        Flag("--student MODEL", "a pretrained or exported model to start from"),
        Flag("--encoder-layers N", "keep only so many of its encoder's layers", positive),
        Flag("--decoder-layers N", "keep only so many of its decoder's layers", positive),
        Flag("--config", "train with this config, as `train` does, and without one as `finetune`"),
    ),
    Group("budget (default: the config's, or else 60 minutes or 3 epochs)", *_BUDGET),
    Flag("--workdir FOLDER", "for the teacher's summaries and the run (default: DIR-work)"),
    flags.DEVICE,
    flags.reading("article", "summary"),
    Group(
        "the teacher's settings, as for `summarize`",
        flags.PRECISION,
        *flags.for_options([*OPTIONS, *flags.SEARCH_FLAGS]),
    ),
)
def distill(articles: list[str], device: str | None = None, **options: Any) -> None:
    """Train a student on a teacher's verified summaries of articles, and export it."""
    from catjax.models import devices

    articles, overrides = flags.split_overrides(articles)
    devices.require(device)
    catjax.distill(articles, overrides=overrides, **options)
