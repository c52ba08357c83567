"""How often required lengths are met, and their ROUGE beside truncating the plain summary."""

from benchmarks.datasets import read_records
from benchmarks.pretrained import shared
from catjax.text.lengths import Lengths, has_end_mark
from catjax.text.sentences import split_sentences

#: The requirements, as a number of sentences and the most words in each.
_LENGTHS = ((3, 20), (1, 30))


def main() -> None:
    """Prints the ROUGE under each requirement, with its lead over each baseline."""
    args = shared.make_parser(__doc__, articles=100).parse_args()
    model = shared.CachedModel(args)
    records = read_records(args.data, "cnndm-train/test-cased")[: args.articles]
    plain = model.summarize(records, keywords=[])
    shared.print_header("Requirement", "Met", "Compared with")
    for sentences, words in _LENGTHS:
        found = model.summarize(records, keywords=[], sentences=sentences, sentence_words=words)
        met = sum(_meets(text, Lengths(sentences, words)) for text in found)
        baselines = {
            "Truncated sentences": [
                "\n".join(_first_words(each, words) for each in split_sentences(text)[:sentences])
                for text in plain
            ],
            "Truncated summary": [_first_words(text, sentences * words) for text in plain],
        }
        for name, texts in baselines.items():
            cells = f"{sentences} x {words}", f"{met} of {len(found)}", name
            shared.print_row(cells, records, found, texts)


def _meets(text: str, lengths: Lengths) -> bool:
    """Returns whether the text has the lengths, and every sentence has final punctuation."""
    return not lengths.unmet(text) and all(map(has_end_mark, split_sentences(text)))


def _first_words(text: str, count: int) -> str:
    return " ".join(text.split()[:count])


if __name__ == "__main__":
    main()
