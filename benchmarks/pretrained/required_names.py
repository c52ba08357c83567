"""Requires a person's name in each summary, by keyword insertion and by the keyword reward.

It also writes each sentence that has the name, with the passages of the article against which to
judge it, to required-names.jsonl in the model's folder under --out.
"""

import functools
import json
import re
from collections.abc import Sequence

from benchmarks import peers
from benchmarks.datasets import read_rows
from benchmarks.pretrained import people, shared
from catjax.data.records import Record
from catjax.decoding.summarizer import Summary
from catjax.text.sentences import split_sentences

_SOURCES = "cnndm-train/test-cased", "labels/writers", "long/test"
_GIVEN_BETA = 24.0


def main() -> None:
    """Prints a row for the plain summaries, and one for each method."""
    args = shared.make_parser(__doc__, articles=100).parse_args()
    model, tokenizer = shared.CachedModel(args), peers.Settings(shared.BART)

    def window_end(article: str) -> int:
        return max(end for _, end in tokenizer.encode([article])[0].offsets)

    training = (row["article"] for row in read_rows(args.data, "cnndm-train/train"))
    chosen = people.choose(
        _read(args.data), people.given_names(training), window_end, model.summarize, args.articles
    )
    records, names = zip(*chosen, strict=True)
    requiring = [record.with_options({"required": (name,)}) for record, name in chosen]
    plain = model.summarize(records)
    shared.print_header("Method", "Has the name", "Opens with it", "Quoted", "Copied")
    shared.print_row(["Plain", 0, 0, "", ""], records, plain)
    with open(model.folder / "required-names.jsonl", "w", encoding="utf-8") as file:
        for method, options in ("Insertion", {}), ("Reward", {"given_beta": _GIVEN_BETA}):
            found = model.decode(requiring, **options)
            counts = map(sum, zip(*map(_measure, records, names, found), strict=True))
            shared.print_row([method, *counts], records, [s.summary for s in found], plain)
            for record, name, summary in zip(records, names, found, strict=True):
                for sentence in _sentences_with(name, summary):
                    item = {"method": method, "id": record.id, "name": name, "sentence": sentence}
                    passages = people.passages(record.article, name, sentence)
                    print(json.dumps(item | {"passages": passages}, ensure_ascii=False), file=file)


def _read(data: str) -> list[Record]:
    """Returns the cased test articles without keywords, each with its first reference."""
    return [
        Record(
            row["article"].strip(),
            row.get("summary") or row["references"][0],
            row["id"],
            row.get("style", "bullets"),
            keywords=(),
        )
        for name in _SOURCES
        for row in read_rows(data, name)
    ]


def _measure(record: Record, name: str, summary: Summary) -> Sequence[bool]:
    """Returns whether the summary has the name, opens with it, quotes and copies a sentence."""
    words = functools.partial(re.findall, r"\w+")
    originals = list(map(words, split_sentences(record.article.lower())))
    is_copy = any(words(text.lower()) in originals for text in _sentences_with(name, summary))
    return (
        name.lower() in summary.summary.lower(),
        people.has_surname(" ".join(summary.summary.split()[:3]), name),
        bool(summary.quoted),
        is_copy and not summary.quoted,
    )


def _sentences_with(name: str, summary: Summary) -> list[str]:
    """Returns the sentences that have the surname. Those that were quoted together count as one."""
    sentences = split_sentences(summary.summary)
    texts = [text for n, text in enumerate(sentences) if n not in summary.quoted]
    texts.append(" ".join(sentences[n] for n in summary.quoted))
    return [text for text in texts if people.has_surname(text, name)]


if __name__ == "__main__":
    main()
