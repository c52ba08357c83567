"""catjax's sentence splitter beside those of the libraries that are installed.

A paragraph that ends in a full stop, a question mark or an exclamation mark ends a sentence. The
paragraphs are joined by spaces, and "found" is the share of those ends that a splitter finds again.
A bullet of a CNN summary is nearly always one sentence, so a split inside one counts as false.
"""

import argparse
import itertools
import re
import textwrap
import time
from collections.abc import Callable, Iterable, Sequence

from benchmarks.datasets import read_records
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.text.sentences import split_sentences, unwrap
from catjax.text.treebank import lowercase_and_tokenize

Splitter = Callable[[str], Iterable[str]]

_FINISHED = re.compile(r"""[.!?]['"”’) ]*$""")


def main() -> None:
    """Prints each splitter's accuracy and speed, and then how well `unwrap` joins wrapped lines."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--articles", type=int, default=300, help="from each of the two corpora")
    args = parser.parse_args()
    cnn, guardian = (read_records(args.data, x) for x in ("cnndm-train/train", "long/validation"))
    with_paragraphs = [record for record in cnn if "\n\n" in record.article]
    sample = spread(with_paragraphs, args.articles) + spread(guardian, args.articles)
    raw = [_paragraphs(record) for record in sample]
    tokenized = [[lowercase_and_tokenize(part, " ") for part in parts] for parts in raw]
    bullets = [line for r in spread(cnn, 10 * args.articles) for line in r.summary.split("\n")]
    text = " ".join(itertools.chain(*raw))

    print(f"{sum(len(parts) - 1 for parts in raw):,} paragraph ends, {len(bullets):,} bullets\n")
    print("| Splitter | Found, % | Tokenized, % | Bullets split | 20 KB, ms | 200 KB, ms |")
    print("|---|" + "---:|" * 5)
    for name, split in splitters().items():
        found = (f"{_found(split, articles):.2f}" for articles in (raw, tokenized))
        cuts = sum(bool(cuts_in(split, bullet)) for bullet in bullets)
        times = (f"{_milliseconds(split, text[:size]):.0f}" for size in (20_000, 200_000))
        print("|", " | ".join([name, *found, str(cuts), *times]), "|", flush=True)
    print()
    _unwrapping([record.article for record in cnn + guardian], raw)


def splitters() -> dict[str, Splitter]:
    """Returns catjax's splitter and those of the installed libraries, by name."""
    found: dict[str, Splitter] = {"catjax": split_sentences}
    for make in (_blingfire, _nupunkt, _pysbd, _sentencex, _spacy, _syntok):
        try:
            found[make.__name__[1:]] = make()
        except ImportError as error:
            print(f"{error.name} is not installed")
    return found


def cuts_in(split: Splitter, text: str) -> set[int]:
    """Returns where `split` cuts the text, each cut as the count of letters and digits before it.

    Character offsets would not do, since some splitters change the spacing.
    """
    sizes = (sum(map(str.isalnum, sentence)) for sentence in split(text))
    return set(itertools.accumulate(sizes)) - {0, sum(map(str.isalnum, text))}


def _paragraphs(record: Record) -> list[str]:
    """Returns the article's paragraphs that end as a sentence does."""
    return [" ".join(part.split()) for part in record.article.split("\n") if _FINISHED.search(part)]


def _found(split: Splitter, articles: Sequence[list[str]]) -> float:
    """Returns the percentage of paragraph ends at which `split` cuts the joined paragraphs."""
    hits = total = 0
    for paragraphs in articles:
        text = " ".join(paragraphs)
        known = cuts_in(str.splitlines, "\n".join(paragraphs))
        hits, total = hits + len(known & cuts_in(split, text)), total + len(known)
    return 100 * hits / total


def _milliseconds(split: Splitter, text: str) -> float:
    start = time.process_time()
    list(split(text))
    return 1000 * (time.process_time() - start)


def _unwrapping(articles: Sequence[str], paragraphs: Sequence[list[str]]) -> None:
    """Prints how often `unwrap` changes text that was never wrapped, and misses a wrapped line."""
    for name, texts in (
        ("as they are", articles),
        ("with a paragraph a line", [re.sub("\n+", "\n", article) for article in articles]),
    ):
        changed = sum(unwrap(text) != text for text in texts)
        print(f"unwrap changes {changed} of {len(texts):,} articles {name}")
    for width in (40, 72, 100):
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        wrapped = ["\n\n".join(map(wrapper.fill, parts)) for parts in paragraphs]
        before, after = (
            sum(text.count("\n") - 2 * text.count("\n\n") for text in texts)
            for texts in (wrapped, map(unwrap, wrapped))
        )
        print(f"At {width} columns, it leaves {after} of {before:,} breaks")


def _blingfire() -> Splitter:
    import blingfire

    return lambda text: blingfire.text_to_sentences(text).split("\n")


def _nupunkt() -> Splitter:
    import nupunkt

    return nupunkt.sent_tokenize


def _pysbd() -> Splitter:
    import pysbd

    return pysbd.Segmenter(language="en").segment


def _sentencex() -> Splitter:
    import sentencex

    return lambda text: sentencex.segment("en", text)


def _spacy() -> Splitter:
    import spacy

    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    return lambda text: [sentence.text for sentence in pipeline(text).sents]


def _syntok() -> Splitter:
    from syntok import segmenter

    return lambda text: [
        "".join(token.spacing + token.value for token in sentence)
        for paragraph in segmenter.analyze(text)
        for sentence in paragraph
    ]


if __name__ == "__main__":
    main()
