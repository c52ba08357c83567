"""The change in ROUGE from float32 to bfloat16 and int8, in catjax and in CTranslate2."""

from benchmarks import peers
from benchmarks.datasets import read_records
from benchmarks.pretrained import shared
from catjax.text.sentences import split_sentences


def main() -> None:
    """Prints a row for each system and precision, on the cased test articles."""
    args = shared.make_parser(__doc__, articles=116).parse_args()
    records = read_records(args.data, "cnndm-train/test-cased")[: args.articles]
    plain = shared.CachedModel(args).summarize(records, beta=0)
    shared.print_header("System", "Precision")
    shared.print_row(["catjax", "float32"], records, plain)
    for precision in "bfloat16", "int8":
        summaries = shared.CachedModel(args, precision).summarize(records, beta=0)
        shared.print_row(["catjax", precision], records, summaries, plain)
    peer = peers.CTranslate2(args.model, "int8", cores=2, workers=2)
    texts = peer([" ".join(record.article.split()) for record in records], args.batch_size)
    summaries = ["\n".join(split_sentences(text)) for text in texts]
    shared.print_row(["CTranslate2", "int8"], records, summaries, plain)


if __name__ == "__main__":
    main()
