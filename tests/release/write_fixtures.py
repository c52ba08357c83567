"""Writes what a release stores, on made-up text, for the tests beside this file.

    python tests/release/write_fixtures.py tests/release/COMMIT

Run it once for each release, with that release installed, and never again. It uses only the
`catjax` command and `catjax.load`. The tiny BART and T5 need `make peers`.
"""

import contextlib
import json
import pathlib
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request

import yaml

import catjax

CATJAX = [sys.executable, "-m", "catjax"]
SMALL = """data.vocab_size=340 data.max_article_tokens=64 data.max_summary_tokens=24
data.validation_size=8 data.test_size=4 model.width=8 model.heads=2 model.mlp_width=8
model.encoder_layers=1 model.decoder_layers=1 model.embedding_width=8 model.dropout=0
train.optimizer=adamw train.learning_rate=0.03 train.warmup_steps=0 train.batch_size=8
train.steps=120 train.article_buckets=[] train.summary_buckets=[] train.rouge_articles=0
train.keep_checkpoints=1 train.epochs=null decode.min_length=0 decode.max_length=24 decode.beam=2"""
MODELS = {
    "cat": "quickstart",
    "controllable": "controllable",
    "pointer-generator": "pointer-generator-coverage train.early_stage=0.5",
    "bottom-up": "bottom-up-transformer model.selector_width=2 decode.coverage_penalty=1",
    "rewriting": "sentence-rewriting model.extracted_sentences=2 model.sentence_tokens=12",
    "bart": "fine-tune train.init_from=base/bart",
    "t5": "fine-tune train.init_from=base/t5",
}


def run(command):
    return subprocess.run([*CATJAX, *command.split()], check=True, stdout=subprocess.PIPE).stdout


def read_rows(file):
    return [json.loads(line) for line in pathlib.Path(file).read_text().splitlines()]


def write_rows(file, rows):
    pathlib.Path(file).write_text("".join(json.dumps(row) + "\n" for row in rows))


def made_up_pairs():
    chance = random.Random(0)
    choices = [["Ana", "Bo", "Cy", "Di"], ["opened", "sold"], ["pier", "mill", "hall"]]
    for number in range(80):
        who, did, what = map(chance.choice, choices)
        article = f"On Monday, {who} {did} the {what}. Rain fell. It cost {number % 7 + 2} million."
        summary = f"{who} {did} the {what}" + ("\nRain fell" if number % 2 else " on Monday")
        style, source = ("bullets", "Post") if number % 2 else ("long", "Echo")
        fields = {"article": article, "summary": summary, "style": style, "source": source}
        yield {"id": f"p{number}", **fields}


def write_base_models(texts):
    """A random BART and T5, with the tokenizer pipelines of the real ones."""
    import torch
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

    torch.manual_seed(0)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 8}
    sizes = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()}
    sizes |= {"d_model": 8, "max_position_embeddings": 64}
    config = transformers.BartConfig(vocab_size=120, **sizes)
    model = transformers.BartForConditionalGeneration(config)
    model.generation_config.forced_bos_token_id = 0
    model.save_pretrained("base/bart")
    bart = Tokenizer(models.BPE())
    bart.pre_tokenizer, bart.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    bart.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))

    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=120, decoder_start_token_id=0, **sizes)
    config.task_specific_params = {"summarization": {"prefix": "summarize: "}}
    transformers.T5ForConditionalGeneration(config).save_pretrained("base/t5")
    t5 = Tokenizer(models.BPE(unk_token="<unk>"))
    steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    t5.pre_tokenizer, t5.decoder = pre_tokenizers.Sequence(steps), decoders.Metaspace()
    t5.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])

    for name, tokenizer, special in [("bart", bart, ["<s>"]), ("t5", t5, [])]:
        special = [*special, "<pad>", "</s>", "<unk>"]
        trainer = trainers.BpeTrainer(vocab_size=120, special_tokens=special, show_progress=False)
        tokenizer.train_from_iterator([*texts, "summarize:"], trainer)
        tokenizer.save(f"base/{name}/tokenizer.json")


def summaries_by(name):
    """One article at a time, which is what a batch of any size must give."""
    lines = run(f"summarize --model models/{name} articles.jsonl --batch-size 1 --output -")
    return list(map(json.loads, lines.splitlines()))


def write_models():
    """Returns what each model writes for the articles, and how it scores their references."""
    articles, expected = read_rows("articles.jsonl"), {}
    for name, config in MODELS.items():
        config = "--config {} {} {}".format(config.split()[0], SMALL, config.partition(" ")[2])
        tokenizer = f"--tokenizer base/{name}" * ("init_from" in config)
        run(f"prepare pairs.jsonl {config} {tokenizer} --out work/{name}-data --workers 1")
        run(f"train {config} --data work/{name}-data --workdir work/{name}")
        run(f"export work/{name} --average 1 --out models/{name}")
        expected[name] = {"lines": summaries_by(name)}
        if name != "rewriting":
            texts = [[row[key] for row in articles] for key in ("article", "summary")]
            expected[name]["scores"] = catjax.load(f"models/{name}").score(*texts)
    run("export work/t5 --average 1 --format transformers --out models/t5-transformers")
    expected["t5-transformers"] = {"lines": summaries_by("t5-transformers")}
    return expected


def stopped(command, is_far_enough, how=signal.SIGTERM):
    with subprocess.Popen([*CATJAX, *command.split()]) as job:
        while not is_far_enough():
            assert job.poll() is None
            time.sleep(0.001)
        job.send_signal(how)


def write_run():
    """A run that is stopped part of the way. Returns the losses that it would have gone on to."""
    config = f"--config quickstart {SMALL} train.steps=200 train.log_every=1 model.dropout=0.1"
    shutil.copytree("work/cat-data", "data")
    log = pathlib.Path("run/metrics.jsonl")
    train = f"train {config} --data data --workdir"
    stopped(f"{train} run", lambda: log.exists() and log.read_text().count("\n") > 20)
    shutil.rmtree("run/tensorboard")  # Its file names hold the machine's.
    run(f"{train} work/unbroken")
    rows = read_rows("work/unbroken/metrics.jsonl")
    step = read_rows(log)[-1]["step"]
    losses = {row["step"]: row["train/loss"] for row in rows if "train/loss" in row}
    return {"argv": config.split(), "step": step, "losses": [losses[step + n] for n in range(1, 9)]}


def write_partial_output():
    """Keeps the first two lines of a killed job."""
    write_rows("work/many.jsonl", read_rows("articles.jsonl") * 2000)
    partial = pathlib.Path("work/out.jsonl.partial")
    stopped(
        "summarize --model models/cat work/many.jsonl --beta 0.5 --output work/out.jsonl",
        lambda: partial.exists() and partial.read_text().count("\n") > 3,
        signal.SIGKILL,
    )
    lines = partial.read_text().splitlines(keepends=True)
    pathlib.Path("out.jsonl.partial").write_text("".join(lines[:3]))


def write_study():
    """Two judges, each with some votes cast. Returns the results."""
    command = "judge study.sqlite --references articles.jsonl --predictions lead-1 lead-2 --port 0"
    with subprocess.Popen([*CATJAX, *command.split()], stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip()
        for judge, choices in ("ana", "abna"), ("bo", "bba"):
            browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
            page = browser.open(url + "name", f"judge={judge}".encode()).read().decode()
            for choice in choices:
                form = {"token": re.search(r'name="token" value="(\w+)"', page)[1]}
                form = urllib.parse.urlencode(form | {"choice": choice}).encode()
                page = browser.open(url + "vote", form).read().decode()
        server.kill()
    return json.loads(run("judge study.sqlite --json"))


def surface():
    """The commands with their flags and choices, the shipped configs, and fields of output."""
    flags = {}
    for command in re.findall(r"^    (\w+)", run("--help").decode(), re.MULTILINE):
        usage = run(f"{command} --help").decode().partition("\n\n")[0]
        found = re.findall(r"(--[\w-]+)(?:\s+\{([\w,]+)\})?", usage)
        flags[command] = {flag: choices.split(",") if choices else [] for flag, choices in found}
    folder = pathlib.Path(catjax.__file__).parents[1] / "configs"
    pathlib.Path("work/empty.yaml").touch()
    commands = {
        "evaluate": "evaluate --references articles.jsonl --predictions lead-1 lead-2 --json "
        "--analyze --by-density",
        "stats": "stats articles.jsonl --json",
        "overlap": "overlap data/test.jsonl --test articles.jsonl",
    }
    return {
        "flags": flags,
        "configs": sorted(file.stem for file in folder.glob("*.yaml")),
        "defaults": yaml.safe_load(run("train --config work/empty.yaml --dry-run")),
        "outputs": [[c.split(), json.loads(run(c).splitlines()[0])] for c in commands.values()],
        "metrics": sorted({key for row in read_rows("work/logged/metrics.jsonl") for key in row}),
    }


def write_all():
    pairs = list(made_up_pairs())
    write_rows("pairs.jsonl", pairs)
    write_base_models([pair[key] for pair in pairs for key in ("article", "summary")])
    run(f"prepare pairs.jsonl --config quickstart {SMALL} --out work/cat-data --workers 1")
    shutil.copy("work/cat-data/test.jsonl", "articles.jsonl")
    expected = {"models": write_models(), "run": write_run(), "study": write_study()}
    write_partial_output()
    logged = "train.steps=2 train.rouge_articles=2 --data data --workdir work/logged"
    run(f"train --config quickstart {SMALL} {logged}")
    for name, fields in ("expected", expected), ("surface", surface()):
        pathlib.Path(f"{name}.json").write_text(json.dumps(fields, indent=1) + "\n")
    for scratch in ("work", "base"):
        shutil.rmtree(scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:  # A checkpoint records where it was written.
        with contextlib.chdir(temporary):
            write_all()
        shutil.copytree(temporary, sys.argv[1])
