"""Parity, ROUGE and the keyword reward of a pretrained model. docs/benchmarks.md has the figures.

Summaries are kept in --out, so jobs share them and a stopped job resumes.
"""

import argparse
import dataclasses
import functools
import json
import pathlib
import random
import re
import statistics
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import peers
from catjax.decoding.exported import make_summarizer

import catjax
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.data.sources.reader import Reader
from catjax.evaluation import uncertainty
from catjax.evaluation.metrics.rouge import F1, KINDS, USUAL_KINDS, Scorer
from catjax.jobs import summarize
from catjax.text.sentences import split_sentences
from catjax.text.tokenizers.interface import pad

_TEST_STRIDE = 44
_TURNS = 4
_CAPITALIZED = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}\b")
_DATES = re.compile(r"\w+day|\w+uary|March|April|May|June|July|August|\w+ember|October")


class Bench:
    """The measurements of one pretrained model. Each job on the command line is a method."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.out = args, args.out / args.model
        self.load = functools.lru_cache(1)(lambda p: catjax.load(args.model, precision=p))
        self.tokenized = self.read("cnndm-test/test")[::_TEST_STRIDE]
        self.cased = self.read("cnndm-train/test-cased")

    def read(self, name: str) -> list[Record]:
        """Reads the records of NAME.jsonl.gz in the data folder."""
        return list(Reader().read(f"{self.args.data}/{name}.jsonl.gz"))

    def decode(
        self, name: str, records: Sequence[Record], precision: str = "", **search: Any
    ) -> list[str]:
        """Returns the records' summaries under these settings, from --out if it has them."""
        precision = precision or self.args.precision
        options = "".join(f"-{key}{value:g}" for key, value in search.items())
        file = self.out / f"{name}-{len(records)}-{precision}{options}.jsonl"
        if not file.exists():
            search["batch_size"] = self.args.batch_size
            summarize.summarize_records(self.load(precision), iter(records), search, str(file))
        return [json.loads(line)["summary"] for line in file.read_text().splitlines()]

    def cost(self) -> None:
        """Prints how much time keywords add to decoding.

        Runs with and without them take turns, so that changes in the machine's load affect both
        alike.
        """
        model, articles = self.load(self.args.precision), spread(self.tokenized, self.args.articles)
        seconds = np.zeros((1 + _TURNS, 2))  # The first turn compiles.
        for turn, on in np.ndindex(seconds.shape):
            search = {"batch_size": self.args.batch_size} | (
                {} if on else {"beta": 0, "num_keywords": 0}
            )
            start = time.monotonic()
            list(model.stream(articles, **search))
            seconds[turn, on] = time.monotonic() - start
        plain, steered = seconds[1:].T
        each = ", ".join(f"{ratio:+.1%}" for ratio in steered / plain - 1)
        print(f"Keywords add {steered.sum() / plain.sum() - 1:+.1%} to the time; by turn: {each}")

    def parity(self) -> None:
        """Prints how far the logits are from Transformers', and how often the tokens are equal."""
        import jax
        import torch

        from catjax.decoding.request import Request
        from catjax.models.build import build
        from catjax.pretrained.loading import open_model

        peer = peers.Transformers(self.args.model)
        articles = [record.article for record in spread(self.tokenized, self.args.articles)]
        ends = peer.model.config.eos_token_id, peer.model.config.pad_token_id
        file = self.out / f"transformers-{len(articles)}.json"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(peer.generate(articles, 1)))
        theirs = [[i for i in ids[1:] if i not in ends] for ids in json.loads(file.read_text())]

        export = open_model(self.args.model)
        config = dataclasses.replace(export.config.model, dtype="float32")
        module = build(config, export.vocabulary.spec)
        inputs = [encoding.ids for encoding in peer.settings.encode(articles[::10])]
        batch = {"summary_BxT": np.array([ids[:28] for ids in theirs[::10]])}
        batch["article_BxS"], batch["article_lengths_B"] = pad(inputs, max(map(len, inputs)))
        with jax.default_matmul_precision("highest"):
            logits = jax.jit(
                functools.partial(
                    module.apply, method=lambda model, batch: model.read(batch, False).logits
                )
            )({"params": export.params}, batch)
        gaps = []
        for ids, labels, ours in zip(inputs, batch["summary_BxT"].tolist(), logits, strict=True):
            out = peer.model(
                torch.tensor([ids], device=peer.device),
                labels=torch.tensor([labels], device=peer.device),
            )
            gaps.append(np.abs(out.logits.detach().cpu().numpy()[0] - ours).max())
        print(f"Largest difference of logits on {len(gaps)} articles: {max(gaps):.1e}")

        # This makes each summary's text the list of its token ids.
        Request._text = lambda _, found: str(found.tokens_T[: found.length].tolist())  # type: ignore
        tokens = make_summarizer(export, "float32").summarize(
            articles, beta=0, batch_size=self.args.batch_size
        )
        same = sum(json.loads(a) == b for a, b in zip(tokens, theirs, strict=True))
        print(f"The same tokens on {same} of {len(articles)} articles")

    def tune(self) -> None:
        """Prints validation ROUGE at each reward, for automatic keywords and requested names."""
        records = spread(self.read("cnndm-train/validation"), self.args.articles)
        plain = self.decode("validation", records, beta=0)
        _compare(records, "beta=0", plain)
        for beta in self.args.betas:
            _compare(records, f"beta={beta}", self.decode("validation", records, beta=beta), plain)
        for beta in self.args.given_betas:
            self._ask_for_names("validation", records, plain, len(records), given_beta=beta)

    def quality(self) -> None:
        """Prints test ROUGE without and with automatic keywords, on cased and on tokenized text."""
        for name, records in (("cased", self.cased), ("tokenized", self.tokenized)):
            plain, steered = self._without_and_with_keywords(name, records)
            _compare(records, f"{name}, no keywords", plain)
            _compare(records, f"{name}, automatic keywords", steered, plain)

    def _without_and_with_keywords(self, name: str, records: list[Record]) -> list[list[str]]:
        """Returns the summaries without keywords, and those with automatic ones.

        An article's two requests are adjacent, so that the encoder reads it only once.
        """
        pairs = [dataclasses.replace(r, keywords=words) for r in records for words in ((), None)]
        both = self.decode(f"{name}-pairs", pairs)
        return [both[::2], both[1::2]]

    def int8(self) -> None:
        """Prints how int8 weights change ROUGE from float32's, in catjax and in CTranslate2."""
        plain = self.decode("cased", self.cased, "float32", beta=0)
        _compare(self.cased, "catjax int8", self.decode("cased", self.cased, "int8", beta=0), plain)
        peer = peers.CTranslate2(self.args.model, "int8", cores=2, workers=2)
        texts = peer(
            [" ".join(record.article.split()) for record in self.cased], self.args.batch_size
        )
        _compare(
            self.cased, "CTranslate2 int8", ["\n".join(split_sentences(t)) for t in texts], plain
        )

    def bfloat16(self) -> None:
        """Prints how bfloat16 changes catjax's ROUGE from float32's."""
        plain, own = (self.decode("cased", self.cased, p, beta=0) for p in ("float32", "bfloat16"))
        _compare(self.cased, "catjax bfloat16", own, plain)

    def _ask_for_names(
        self, name: str, records: list[Record], plain: list[str], count: int, **search: Any
    ) -> None:
        """Asks up to `count` summaries for a name that their `plain` one lacks, and prints a row.

        A name is a capitalized word inside a sentence, which is no day or month, and which no cased
        article has in lower case.
        """
        ordinary = {
            word
            for record in records
            for word in re.findall(r"\b[a-z]+", record.article)
            if record.article != record.article.lower()
        }
        asked: list[Record] = []
        before = []
        for record, summary in zip(records, plain, strict=True):
            names = [
                word
                for word in sorted(set(_CAPITALIZED.findall(record.article)))
                if word.lower() not in ordinary
                and not _DATES.fullmatch(word)
                and not _holds(summary, word)
            ]
            if names and len(asked) < count:
                asked.append(
                    dataclasses.replace(record, keywords=(random.Random(record.id).choice(names),))
                )
                before.append(summary)
        steered = self.decode(f"{name}-names", asked, **search)
        found = sum(_holds(s, (r.keywords or [""])[0]) for r, s in zip(asked, steered, strict=True))
        _compare(asked, f"{name} {search or ''}, the name appears in {found}", steered, before)


def _holds(text: str, word: str) -> bool:
    return bool(re.search(rf"\b{word}\b", text, re.IGNORECASE))


def _compare(
    records: Sequence[Record], name: str, summaries: list[str], base: list[str] | None = None
) -> None:
    """Prints a table row of ROUGE, with each change from `base` and its paired 95% interval."""

    def scores(texts: list[str]) -> np.ndarray:
        each = Scorer().score_all([[record.summary] for record in records], texts)
        return each[:, list(map(KINDS.index, USUAL_KINDS)), F1]

    own = scores(summaries)
    cells = [f"{mean:.2f}" for mean in own.mean(0)]
    for i, (change, interval) in enumerate(uncertainty.means(own - scores(base)) if base else ()):
        cells[i] += " ({:+.2f}; {:+.2f} to {:+.2f})".format(change, *interval or ())
    words = statistics.mean(len(summary.split()) for summary in summaries)
    print(f"| {name} | {len(records)} | {' | '.join(cells)} | {words:.0f} |", flush=True)


def main() -> None:
    """Runs the jobs that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = "parity", "tune", "quality", "int8", "bfloat16", "cost"
    parser.add_argument("jobs", nargs="+", choices=jobs)
    parser.add_argument("--data", required=True)
    parser.add_argument("--model", default="facebook/bart-large-cnn")
    parser.add_argument("--out", type=pathlib.Path, default="runs/pretrained")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--articles", type=int, default=50, help="for parity, tune and cost")
    parser.add_argument("--betas", type=float, nargs="*", default=[0.5, 1, 2], help="for tune")
    parser.add_argument("--given-betas", type=float, nargs="*", default=[16, 24], help="for tune")
    args = parser.parse_args()
    bench = Bench(args)
    # Parity patches the summarizer, so it goes last.
    for job in sorted(args.jobs, key="parity".__eq__):
        getattr(bench, job)()


if __name__ == "__main__":
    main()
