"""ROUGE with truncation and with selected sentences, on articles that exceed the context window.

`time` prints the CPU time of selection alone, as the text grows.
"""

import argparse
import time

from benchmarks.datasets import read_records
from benchmarks.pretrained import shared
from catjax.data.records import Record
from catjax.data.sampling import spread
from catjax.decoding.request import Request
from catjax.decoding.selection import long_articles

_DOCUMENTS = "tasks/documents"
_FILES = {
    "validate": ("cnndm-test/dev-cased", "cnndm-train/validation", "long/validation"),
    "test": (_DOCUMENTS, "cnndm-test/cased", "long/test"),
}
_WORDS = (2_000, 8_000, 32_000, 128_000)


def score(model: shared.CachedModel, args: argparse.Namespace) -> None:
    """Prints ROUGE on each file. Both methods are otherwise raw, so only selection differs."""
    generator = model.summarizer.generator
    shared.print_header("File", "Articles", "Method")
    for name in args.files or _FILES[args.job]:
        requests = model.summarizer.requests(read_records(args.data, name), {})
        records = spread([x.record for x in requests if generator.overflow(x)], args.articles)
        truncated = model.summarize(records)
        shared.print_row([name, len(records), "Truncated"], records, truncated)
        selected = model.summarize(records, whole=True)
        shared.print_row([name, len(records), "Selected"], records, selected, truncated)


def measure_time(model: shared.CachedModel, args: argparse.Namespace) -> None:
    """Prints the time to analyze and select from the documents, joined up to each length."""
    generator = model.summarizer.generator
    text = "\n\n".join(record.article for record in read_records(args.data, _DOCUMENTS))
    characters_per_word = len(text) / len(text.split())

    def seconds(words: int) -> float:
        record = Record(text[: round(words * characters_per_word)])
        start = time.process_time()
        long_articles.select(Request.of(record, generator.default_style), generator)
        return time.process_time() - start

    seconds(_WORDS[-1])  # Loads the ranker, and fills the stemmer's cache for all lengths alike.
    print("| Words | Seconds | Milliseconds per 1,000 words |\n|---:|---:|---:|")
    for words in _WORDS:
        best = min(seconds(words) for _ in range(3))
        print(f"| {words:,} | {best:.3f} | {1e6 * best / words:.1f} |", flush=True)


def main() -> None:
    """Runs `validate`, `test` or `time`."""
    parser = shared.make_parser(__doc__, articles=100)
    parser.add_argument("job", choices=(*_FILES, "time"))
    parser.add_argument("--files", nargs="+", help="in place of the job's own, as in long/test")
    args = parser.parse_args()
    (measure_time if args.job == "time" else score)(shared.CachedModel(args), args)


if __name__ == "__main__":
    main()
