"""ROUGE without and with automatic keywords, on cased and on tokenized test articles."""

from benchmarks.datasets import read_records
from benchmarks.pretrained import shared

#: Each test set's file, and the stride at which it is sampled.
_TESTS = {"Cased": ("cnndm-train/test-cased", 1), "Tokenized": ("cnndm-test/test", 44)}


def main() -> None:
    """Prints two rows for each test set."""
    args = shared.make_parser(__doc__, articles=262).parse_args()
    model = shared.CachedModel(args)
    shared.print_header("Test set", "Articles", "Keywords")
    for name, (file, stride) in _TESTS.items():
        records = read_records(args.data, file)[::stride][: args.articles]
        plain = model.summarize(records, keywords=[])
        shared.print_row([name, len(records), "None"], records, plain)
        steered = model.summarize(records)
        shared.print_row([name, len(records), "Automatic"], records, steered, plain)


if __name__ == "__main__":
    main()
