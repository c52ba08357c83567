"""Tests and times this machine's accelerator within ten minutes, and writes a table for the docs.

It needs no data, no download and no TensorFlow: the weights and the tokens are random, and every
summary runs to its full length. Each row has a process of its own, and is stopped when its share of
the time is up. On a CPU it takes the model of `cat-cpu`, to try the script itself.
"""

import argparse
import json
import pathlib
import subprocess
import sys
import time
from typing import Any

_SECONDS = 570
_BART = """model.width=1024 model.heads=16 model.mlp_width=4096 model.encoder_layers=12
model.decoder_layers=12 data.vocab_size=50264 data.max_article_tokens=1024 decode.beam=4"""
#: The job, a config with its overrides, and the batch's rows on each device.
_ACCELERATOR = [
    ("train", "cat-modern", 128),
    ("decode", "cat-joint", 64),
    ("decode", f"cat-joint {_BART}", 32),
    ("train", "cat-joint", 16),
    ("decode", "cat-joint model.dtype=float32", 64),
]
_CPU = [("train", "cat-cpu", 16), ("decode", "cat-cpu", 16)]


def _config(words: str, **overrides: Any) -> Any:
    from catjax.models.families import load_config

    name, *own = words.split()
    return load_config(load_config(name, own), overrides)


def train(words: str, rows: int) -> str:
    """Times the training step on all devices."""
    import jax

    from catjax.training import speed

    config = _config(words, train={"batch_size": rows * jax.device_count()})
    found = speed.measure(config, float("inf"))
    return f"{found.tokens_per_second:,.0f} tokens/s, {found.flop_utilization:.0%} of peak FLOP/s"


def decode(words: str, rows: int) -> str:
    """Times the search with keywords, for four batches of articles on each device."""
    import jax
    import numpy as np

    from catjax.decoding.generation.loading import make_generator
    from catjax.decoding.summarizer import Summarizer
    from catjax.models.build import build, init_params
    from catjax.models.trained import TrainedModel
    from catjax.text.tfidf import KeywordPicker
    from catjax.text.tokenizers.vocabulary import Vocabulary
    from catjax.text.tokenizers.words import WordTokenizer

    config = _config(
        words, decode={"batch_size": rows, "min_length": 60, "max_length": 60, "styles": {}}
    )
    names = [f"w{number}" for number in range(config.data.vocab_size)]
    tokenizer = WordTokenizer.train([" ".join(names)], config.data.vocab_size, 0)
    vocabulary = Vocabulary(tokenizer, KeywordPicker(np.ones(len(tokenizer.pieces), np.float32)))
    params = jax.device_get(init_params(build(config.model, vocabulary.spec), 0))
    trained = TrainedModel(config, vocabulary, ["bullets"], 0, params)
    model = Summarizer(make_generator(trained, config.model.dtype))
    shape = 4 * rows * jax.local_device_count(), config.data.max_article_tokens - 1
    drawn = np.random.default_rng(0).choice(tokenizer.pieces[10:], shape)
    articles = ["".join(row) for row in drawn]
    model.summarize(articles[: len(articles) // 2], raw=True)  # Compiles.
    start = time.monotonic()
    model.summarize(articles, raw=True)
    return f"{len(articles) / (time.monotonic() - start):,.1f} summaries/s of 60 tokens"


def _run(argv: list[str], seconds: float) -> tuple[bool, str]:
    """Returns whether a Python process succeeded in time, and its last line."""
    try:
        done = subprocess.run(
            [sys.executable, *argv], capture_output=True, text=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        return False, f"stopped after {seconds:.0f} s"
    if done.returncode:
        print(done.stdout[-3000:], done.stderr[-3000:], file=sys.stderr)
    return not done.returncode, ((done.stdout or done.stderr).strip().splitlines() or [""])[-1]


def main() -> None:
    """Writes the table a row at a time, and fails if any row does."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=pathlib.Path, default=pathlib.Path("runs/gpu-report.md"))
    parser.add_argument("--only", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.only:
        print({"train": train, "decode": decode}[args.only[0]](args.only[1], int(args.only[2])))
        return

    deadline, lines = time.monotonic() + _SECONDS, list[str]()
    args.out.parent.mkdir(parents=True, exist_ok=True)

    def say(line: str) -> None:
        print(line, flush=True)
        lines.append(line + "\n")
        args.out.write_text("".join(lines))

    passed, answer = _run(["-m", "catjax", "doctor", "--quick", "--json"], 120)
    if not answer.startswith("{"):
        raise SystemExit(f"catjax doctor failed: {answer}")
    found = json.loads(answer)
    versions = ", ".join(f"{name} {version}" for name, version in found["versions"].items())
    say(f"{found['findings'][0]['detail']}. {versions}.\n\n| What | Result |\n|---|---|")
    for finding in found["findings"][1:]:
        result = "FAILED: " * (not finding["ok"]) + finding["detail"]
        say(f"| `doctor`: {finding['name']} | {result} |")
    jobs = {"Device tests": ["-m", "pytest", "-q", "--noconftest", "-m", "device", "tests/device"]}
    for job, words, rows in _CPU if set(found["devices"]) == {"cpu"} else _ACCELERATOR:
        name = "the sizes of bart-large" if _BART in words else f"`{words}`"
        argv = ["-m", "benchmarks.speed.gpu_report", "--only", job, words, str(rows)]
        jobs[f"{job.capitalize()} {name}, {rows} rows a device"] = argv
    for number, (name, argv) in enumerate(jobs.items()):
        left = deadline - time.monotonic()
        ok, result = _run(argv, max(1, min(left, 2 * left / (len(jobs) - number))))
        say(f"| {name} | {'FAILED: ' * (not ok)}{result} |")
        passed &= ok
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()
