"""Writes the fixtures of release 2af3c40: the stored formats that 4df2e10 did not have.

    python tests/release/write_additions.py tests/release/2af3c40

Run it once, with that release installed. It uses only the `catjax` command and the public Python
API. The tests copy its output over the folder 4df2e10, whose models and data it builds on.
"""

import ast
import contextlib
import inspect
import json
import pathlib
import re
import shutil
import signal
import sys
import tempfile

from write_fixtures import SMALL, read_rows, run, stopped, surface, write_rows

import catjax

BASE = pathlib.Path(__file__).resolve().with_name("4df2e10")
SUMMARIZE = "summarize --model models/cat {}"
JOBS = {
    "plain": SUMMARIZE,
    "lengths": f"{SUMMARIZE} --sentences 1 --max-words 6",
    "checked": f"{SUMMARIZE} --check --checker overlap",
    "verdicts": "check --articles {} --checker overlap",
}


def output_of(command):
    return list(map(json.loads, run(f"{command} --output -").splitlines()))


def write_chooser():
    """Writes a model with a chooser. Returns its summaries, and those of the chooser alone."""
    config = f"--config quickstart {SMALL} data.chooser_articles=100 model.salience=true"
    search = "decode.keyword_source=chooser decode.chosen_words=8 decode.splice_cost=3"
    run(f"prepare bullets.jsonl {config} --out work/chooser-data --workers 1")
    run(f"train {config} {search} --data work/chooser-data --workdir work/chooser")
    run("export work/chooser --average 1 --out models/chooser")
    names = "models/chooser", "extractive:models/chooser", "extractive:tuned-work/data"
    return {n: output_of(f"summarize --model {n} articles.jsonl --batch-size 1") for n in names}


def interrupt(command, folder):
    """Stops a training command early. Returns its step, and the losses that follow.

    They come from a second, uninterrupted run of `command`, which has `{}` for its output.
    """
    log = pathlib.Path(folder.format(""), "metrics.jsonl")
    stopped(command.format(""), lambda: log.exists() and log.read_text().count("\n") > 3)
    shutil.rmtree(log.with_name("tensorboard"))  # Its file names contain the host name.
    run(command.format("work/"))
    rows = read_rows(pathlib.Path(folder.format("work/"), "metrics.jsonl"))
    losses = {row["step"]: row["train/loss"] for row in rows if "train/loss" in row}
    step = read_rows(log)[-1]["step"]
    following = [losses[step + n] for n in range(1, 9)]
    return {"argv": command.format("").split(), "step": step, "losses": following}


def scores_of(model):
    rows = read_rows("articles.jsonl")
    return catjax.load(model).score(*([row[key] for row in rows] for key in ("article", "summary")))


def write_adapter_run():
    config = f"--config quickstart {SMALL} train.steps=60 train.log_every=1"
    config += " train.learning_rate=0.003 train.init_from=models/cat train.adapter_rank=2"
    expected = interrupt(f"train {config} --data data --workdir {{}}adapters", "{}adapters")
    catjax.export("adapters", out="work/merged", step=expected["step"])
    return expected | {"scores": scores_of("work/merged")}


def write_finetune():
    command = "finetune bullets.jsonl train.log_every=1 --model models/t5-transformers --steps 60"
    expected = interrupt(f"{command} --articles 0 --out {{}}tuned", "{}tuned-work/run")
    return expected | {"scores": scores_of("work/tuned")}


def write_calibration():
    """Writes a calibration. Returns its verdicts on a true and a false summary of each article."""
    rows = []
    for pair in read_rows("articles.jsonl"):
        for faithful, summary in (True, pair["summary"]), (False, "Ed burned the pier for 9 days"):
            rows.append({"article": pair["article"], "summary": summary, "faithful": faithful})
    write_rows("labels.jsonl", rows)
    run("calibrate labels.jsonl --checker overlap --out calibration.json")
    return output_of("check --articles labels.jsonl --checker calibration.json")


def write_partial_output(name, command):
    """Keeps the first two lines of a killed job. Returns the arguments that resume it."""
    rows = read_rows("articles.jsonl")
    write_rows("work/many.jsonl", rows + [rows[0] | {"id": f"x{n}"} for n in range(8000)])
    partial = pathlib.Path(f"work/{name}.jsonl.partial")
    stopped(
        f"{command.format('work/many.jsonl')} --output work/{name}.jsonl",
        lambda: partial.exists() and partial.read_text().count("\n") > 3,
        signal.SIGKILL,
    )
    lines = partial.read_text().splitlines(keepends=True)
    pathlib.Path(partial.name).write_text("".join(lines[:3]))
    return f"{command.format('articles.jsonl')} --output {name}.jsonl".split()


def python_surface():
    """Returns the parameters, result members and keyword options that docs/python.md lists."""
    page = (pathlib.Path(catjax.__file__).parents[1] / "docs/python.md").read_text()
    functions, results, options = {}, {}, {}
    for section in page.split("\n### ")[1:]:
        name, _, body = section.partition("\n")
        if "." in name:
            owner, _, member = name.partition(".")
            function = getattr(catjax if owner == "catjax" else catjax.load("lead-1"), member)
            parameters = inspect.signature(function).parameters.values()
            functions[name] = {
                p.name: {"positional": p.kind != p.KEYWORD_ONLY, "required": p.default is p.empty}
                for p in parameters
                if p.kind != p.VAR_KEYWORD
            }
        elif name in ("Reading", "Scoring"):
            found = re.findall(r"`(\w+): [^`=]+ = ([^`]+)`", body)
            options[name] = {field: ast.literal_eval(default) for field, default in found}
        else:
            results[name] = re.findall(r"^\| `(\w+)", body, re.MULTILINE)
    return {"functions": functions, "results": results, "options": options}


def write_all():
    write_rows("bullets.jsonl", [r for r in read_rows("pairs.jsonl") if r["style"] == "bullets"])
    pathlib.Path("work").mkdir()
    expected = {
        "finetune": write_finetune(),
        "adapters": write_adapter_run(),
        "choosers": write_chooser(),
        "calibration": write_calibration(),
        "partial": {name: write_partial_output(name, job) for name, job in JOBS.items()},
    }
    logged = "train.steps=2 train.rouge_articles=2 --data data --workdir work/logged"
    run(f"train --config quickstart {SMALL} {logged}")
    offered = surface() | python_surface()
    commands = [
        "summarize --model lead-1 articles.jsonl --check --checker overlap --output -",
        "check --articles labels.jsonl --checker overlap --output -",
        "evaluate --references articles.jsonl --predictions lead-1 lead-2 --json --max-words 6 "
        "--metrics support --checker overlap",
        "judge study.sqlite --json",
    ]
    for command in commands:
        offered["outputs"].append([command.split(), json.loads(run(command).splitlines()[0])])
    for name, fields in ("results", expected), ("surface", offered):
        pathlib.Path(f"{name}.json").write_text(json.dumps(fields, indent=1) + "\n")
    shutil.rmtree("work")


def inherited(folder, names):
    """Returns the names in a folder of the working copy that came from `BASE`."""
    own = {"models", "surface.json"}
    return [name for name in names if (BASE / folder / name).exists() and name not in own]


if __name__ == "__main__":
    out = pathlib.Path(sys.argv[1]).resolve()
    # A checkpoint records where it was written.
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        shutil.copytree(BASE, ".", dirs_exist_ok=True)
        write_all()
        shutil.copytree(".", out, ignore=inherited)
