"""Required names and long articles, beside the keyword reward and beside cutting.

docs/benchmarks.md has the figures. All that a model writes is kept in --out, so a stopped job
resumes, and a job that is run again costs little.
"""

import argparse
import collections
import dataclasses
import functools
import gzip
import hashlib
import json
import pathlib
import random
import re
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import people
from catjax.editing import whole
from catjax.editing.editor import Editor
from catjax.editing.source import Source
from scipy import optimize, special

import catjax
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.evaluation import uncertainty
from catjax.evaluation.metrics.rouge import F1, KINDS, USUAL_KINDS, Scorer
from catjax.text.sentences import split_sentences

BART, T5 = "facebook/bart-large-cnn", "google-t5/t5-small"
_REWARD = 24.0
_KEY_PARAGRAPHS = 3


class Cached(Summarizer):
    """A model that writes nothing twice: each summary is kept in a file, by record and options."""

    def __init__(self, model: str, folder: pathlib.Path) -> None:
        self._open = functools.cache(lambda: catjax.load(model).base)  # type: ignore[attr-defined]
        self._file = folder / f"{model.replace('/', '--')}.jsonl"
        self._file.touch()
        self._known = dict(map(json.loads, self._file.read_text().splitlines()))

    def style_of(self, *args: Any) -> Any:
        return self._open().style_of(*args)

    def settings(self, *args: Any) -> Any:
        return self._open().settings(*args)

    def count_tokens(self, *args: Any) -> Any:
        return self._open().count_tokens(*args)

    def takes_keywords(self, *args: Any) -> Any:
        return self._open().takes_keywords(*args)

    def overflow(self, *args: Any) -> Any:
        return self._open().overflow(*args)

    def draft(self, records: Sequence[Record], options: dict[str, Any]) -> list[Summary]:
        return self._recall(records, options, lambda new: self._open().draft(new, options))

    def _summarize(self, records: Iterator[Record], options: dict[str, Any]) -> Iterator[Summary]:
        return iter(
            self._recall(list(records), options, lambda new: self._open().stream(new, **options))
        )

    def keep(self, record: Record, options: dict[str, Any], fields: dict[str, Any]) -> None:
        """Stores the fields of the summary that the model writes for a record."""
        self._known[key := _key(record, options)] = fields
        with self._file.open("a") as file:
            file.write(json.dumps([key, fields]) + "\n")

    def _recall(
        self, records: Sequence[Record], options: dict[str, Any], write: Callable[[Any], Any]
    ) -> list[Summary]:
        if new := [record for record in records if _key(record, options) not in self._known]:
            for record, summary in zip(new, write(new), strict=True):
                self.keep(record, options, dataclasses.asdict(summary))
        return [_summary(self._known[_key(record, options)]) for record in records]


def _key(record: Record, options: dict[str, Any]) -> str:
    search = sorted(item for item in options.items() if item[0] != "batch_size")
    text = dataclasses.replace(record, id=None, summary="").to_json() + json.dumps(search)
    return hashlib.sha256(text.encode()).hexdigest()


def _summary(fields: dict[str, Any]) -> Summary:
    fields = {k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
    fields["alternatives"] = tuple(map(_summary, fields["alternatives"]))
    return Summary(**fields)


class Bench:
    """Each job on the command line is a method."""

    def __init__(self, args: argparse.Namespace) -> None:
        args.out.mkdir(parents=True, exist_ok=True)
        self.args, self.cached = args, functools.cache(lambda model: Cached(model, args.out))

    def read(self, name: str) -> list[Record]:
        """Reads NAME.jsonl.gz in the data folder. Of several references, it takes the first."""
        with gzip.open(f"{self.args.data}/{name}.jsonl.gz") as file:
            return [
                Record(
                    row["article"].strip(),
                    row.get("summary") or row["references"][0],
                    row["id"],
                    row.get("style", "bullets"),
                    keywords=(),
                )
                for row in map(json.loads, file)
            ]

    def write(self, records: Sequence[Record], model: str = "", **options: Any) -> list[Summary]:
        """Returns the editor's summaries."""
        editor = Editor(self.cached(model or self.args.model))
        return list(editor.stream(records, batch_size=self.args.batch_size, **options))

    def orders(self) -> list[Record]:
        """Returns the articles, each with a required person whom no plain summary names.

        Three in ten, spread evenly, are named only past the window of the first of --choose-by.
        """
        args, file = self.args, self.args.out / f"people-{self.args.split}.json"
        sources = {
            "validation": ["cnndm-train/validation"],
            "test": ["cnndm-train/test-cased", "labels/writers", "long/test"],
        }
        records = {r.id: r for name in sources[args.split] for r in self.read(name)}
        if not file.exists():
            given = people.given_names(r.article for r in self.read("cnndm-train/train"))
            first = self.cached(args.choose_by[0])
            chosen = people.choose(
                list(records.values()),
                given,
                is_read=lambda r, end: (
                    not first.overflow(dataclasses.replace(r, article=r.article[:end]), {})
                ),
                plain=lambda own: zip(
                    *([s.summary for s in self.write(own, m)] for m in args.choose_by), strict=True
                ),
                count=100,
            )
            file.write_text(json.dumps(chosen, indent=1, ensure_ascii=False))
        return [
            dataclasses.replace(records[each["id"]], required=(each["name"],))
            for each in json.loads(file.read_text())[: args.articles]
        ]

    def names(self) -> None:
        """Prints how well a required name gets in, as an order and by the reward."""
        records = self.orders()
        plain = self.write([dataclasses.replace(r, required=()) for r in records])
        ordered = self.write(records)
        rewarded = self.write(records[: self.args.rewarded], given_beta=_REWARD)
        print(
            "| Method | Articles | Has the name | Opens with it | Opens with a person | Quoted "
            "| Copied | ROUGE-1 | ROUGE-2 | ROUGE-Lsum | Words |"
        )
        given = people.given_names(r.article for r in self.read("cnndm-train/train"))
        rows = [("plain", plain), ("order", ordered), ("reward", rewarded)]
        rows += [("order", ordered[: len(rewarded)])] * (len(rewarded) < len(ordered))
        for method, found in filter(lambda row: row[1], rows):
            pairs = list(zip(records, found, strict=False))
            counts = [
                sum(people.holds(s.summary, r.required[0]) for r, s in pairs),
                sum(people.holds(_start(s.summary), r.required[0]) for r, s in pairs),
                sum(
                    any(
                        people.holds(_start(s.summary), name)
                        for name in people.find(r.article, given)
                    )
                    for r, s in pairs
                ),
                sum(bool(s.quoted) for s in found),
                sum(
                    not s.quoted and any(_is_copied(text, r) for text in _naming(r, s))
                    for r, s in pairs
                ),
            ]
            _row([method, len(found), *counts], records, found, None if found is plain else plain)
        items = [
            {
                "model": self.args.model,
                "method": method,
                "article": r.id,
                "name": r.required[0],
                "sentence": text,
                "summary": s.summary,
                "quoted": bool(s.quoted),
            }
            for method, found in (("order", ordered), ("reward", rewarded))
            for r, s in zip(records, found, strict=False)
            for text in _naming(r, s)
        ]
        name = f"sentences-{self.args.split}-{self.args.model.replace('/', '--')}.json"
        (self.args.out / name).write_text(json.dumps(items, indent=1, ensure_ascii=False))

    def blind(self) -> None:
        """Writes each distinct sentence that holds a required name to --items, for a blind reading.

        Which model and method wrote it goes to --key.
        """
        articles, groups = {r.id: r.article for r in self.orders()}, collections.defaultdict(list)
        for file in sorted(self.args.out.glob(f"sentences-{self.args.split}-*.json")):
            for item in json.loads(file.read_text()):
                groups[item["article"], item["name"], people.neutral(item["sentence"])].append(item)
        shuffled = random.Random(0).sample(sorted(groups), len(groups))
        self.args.items.parent.mkdir(parents=True, exist_ok=True)
        with self.args.items.open("w") as out:
            for number, (article, name, sentence) in enumerate(shuffled, 1):
                passages = people.passages(articles[article], name, sentence)
                item = {"id": number, "name": name, "sentence": sentence, "passages": passages}
                out.write(json.dumps(item, ensure_ascii=False) + "\n")
        key = {number: groups[each] for number, each in enumerate(shuffled, 1)}
        self.args.key.write_text(json.dumps(key, indent=1, ensure_ascii=False))
        print(f"{len(key)} sentences to read")

    def tally(self) -> None:
        """Counts the summaries with a false sentence, from --verdicts: lines of id and verdict."""
        key = json.loads(self.args.key.read_text())
        rows = map(json.loads, self.args.verdicts.read_text().splitlines())
        verdicts = {str(row["id"]): row["verdict"] for row in rows}
        if verdicts.keys() != key.keys() or not all(isinstance(v, bool) for v in verdicts.values()):
            raise SystemExit(
                "--verdicts must have true or false for each id of --key, and no other"
            )
        found: dict[tuple[str, str], dict[str, bool]] = collections.defaultdict(dict)
        for number, items in key.items():
            for item in items:
                own = found[item["model"], item["method"]]
                own[item["article"]] = own.get(item["article"], True) and verdicts[number]
        for (model, method), own in sorted(found.items()):
            print(f"{model}, {method}: {len(own) - sum(own.values())} false of {len(own)}")

    def long(self) -> None:
        """Prints ROUGE with cutting and with `whole`, on articles past the model's window."""
        model = self.cached(self.args.model)
        records = [r for r in self.read(f"long/{self.args.split}") if model.overflow(r, {})]
        print(f"{len(records)} articles are past the window")
        records = spread(records, self.args.articles)
        for name, own in ("as written", records), ("moved", list(map(_opening_last, records))):
            cut = self.write(own)
            chosen = self.write([dataclasses.replace(r, whole=True) for r in own])
            _row([name, "cut", len(own)], own, cut)
            _row([name, "whole", len(own)], own, chosen, cut)

    def cost(self) -> None:
        """Prints the time of plain and of ordered summaries, in turns, with nothing cached."""
        model, ordered = catjax.load(self.args.model), self.orders()
        plain = [dataclasses.replace(record, required=()) for record in ordered]
        for turn in range(1 + self.args.turns):
            seconds = []
            for records in (plain, ordered) if turn else (ordered,):
                start = np.array([time.monotonic(), time.process_time()])
                list(model.stream(records, batch_size=self.args.batch_size))
                seconds.append([time.monotonic(), time.process_time()] - start)
            if turn:  # The first turn compiles.
                for clock, a, b in zip(("wall", "CPU"), *seconds, strict=True):
                    print(f"{clock}: plain {a:.1f} s, ordered {b:.1f} s, {b / a:.2f} times")

    def fit(self) -> None:
        """Prints the weights with which an article's first sentence stands out best."""
        guardian, cnn = (
            [r.article for r in self.read(f"{name}/validation") if len(r.article.split()) > 400]
            for name in ("long", "cnndm-train")
        )
        cues = [whole.cues(Source(article)) for article in guardian + cnn[:200]]

        def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
            value = sum(special.logsumexp(x @ w) - x[0] @ w for x in cues) + w @ w / 2
            return value, sum(special.softmax(x @ w) @ x - x[0] for x in cues) + w

        found = optimize.minimize(loss, np.zeros(len(whole.WEIGHTS)), jac=True).x
        print(json.dumps(dict(zip(whole.WEIGHTS, found.round(2).tolist(), strict=True)), indent=4))


def _start(summary: str) -> str:
    return " ".join(summary.split()[:3])


def _naming(record: Record, summary: Summary) -> list[str]:
    """Returns the sentences that hold the name. Those that were quoted together count as one."""
    sentences = split_sentences(summary.summary)
    own = [text for n, text in enumerate(sentences) if n not in summary.quoted]
    own.append(" ".join(sentences[n] for n in summary.quoted))
    return [text for text in own if people.holds(text, record.required[0])]


def _is_copied(sentence: str, record: Record) -> bool:
    """Returns whether the model wrote a whole sentence of the article, word for word."""
    words = functools.partial(re.findall, r"\w+")
    return words(sentence.lower()) in map(words, split_sentences(record.article.lower()))


def _opening_last(record: Record) -> Record:
    """Moves the article's first paragraphs to its end."""
    paragraphs = record.article.split("\n\n")
    moved = paragraphs[_KEY_PARAGRAPHS:] + paragraphs[:_KEY_PARAGRAPHS]
    return dataclasses.replace(record, article="\n\n".join(moved))


def _row(
    cells: list[Any],
    records: Sequence[Record],
    found: list[Summary],
    base: list[Summary] | None = None,
) -> None:
    """Prints a table row that ends in ROUGE, with each change from `base` and its 95% interval."""

    def scores(summaries: list[Summary]) -> np.ndarray:
        references = [[record.summary] for record in records[: len(found)]]
        each = Scorer().score_all(references, [s.summary for s in summaries[: len(found)]])
        return each[:, list(map(KINDS.index, USUAL_KINDS)), F1]

    own = scores(found)
    rouge = [f"{mean:.2f}" for mean in own.mean(0)]
    for i, (change, interval) in enumerate(uncertainty.means(own - scores(base)) if base else ()):
        rouge[i] += " ({:+.2f}; {:+.2f} to {:+.2f})".format(change, *interval or ())
    words = statistics.mean(len(s.summary.split()) for s in found)
    print(f"| {' | '.join(map(str, [*cells, *rouge]))} | {words:.0f} |", flush=True)


def parse(argv: Sequence[str] | None = None) -> argparse.Namespace:
    """Reads the command line."""
    parser, path = argparse.ArgumentParser(description=__doc__), pathlib.Path
    parser.add_argument(
        "jobs", nargs="+", choices=("names", "blind", "tally", "long", "cost", "fit")
    )
    parser.add_argument("--data", required=True)
    parser.add_argument("--model", default=BART)
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    parser.add_argument("--out", type=path, default="runs/editing")
    parser.add_argument("--articles", type=int, default=100)
    parser.add_argument("--batch-size", type=int, default=4)
    parser.add_argument("--choose-by", nargs="+", default=[BART, T5], help="models, for names")
    parser.add_argument("--rewarded", type=int, default=100, help="articles to run the reward on")
    parser.add_argument("--turns", type=int, default=2, help="for cost")
    parser.add_argument("--items", type=path, default="runs/editing/blind.jsonl", help="for blind")
    parser.add_argument("--key", type=path, default="runs/editing/key.json", help="and for tally")
    parser.add_argument("--verdicts", type=path, default="runs/editing/verdicts.jsonl")
    return parser.parse_args(argv)


if __name__ == "__main__":
    bench = Bench(parse())
    for job in bench.args.jobs:
        began = time.monotonic()
        getattr(bench, job)()
        print(f"{job} took {time.monotonic() - began:.0f} s")
