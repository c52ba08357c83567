"""The command that writes a synthetic corpus, and runs `prepare` to `evaluate` on it."""

import logging
import shlex

from catjax.cli.parsing import Flag, command

log = logging.getLogger(__name__)


@command(Flag("--out FOLDER", "default: runs/quickstart"))
def quickstart(out: str = "runs/quickstart") -> None:
    """Run every stage on a small synthetic corpus, in a few minutes."""
    from catjax.cli import main
    from catjax.data import synthetic
    from catjax.io import atomic, paths

    folder = paths.path(out)
    corpus = synthetic.corpus()
    article = corpus["test"][0].article
    for split, records in corpus.items():
        with atomic.new_file(folder / f"synthetic-{split}.jsonl") as file:
            file.writelines(record.to_json() + "\n" for record in records)
    with atomic.new_file(folder / "synthetic-article.txt") as file:
        file.write(article + "\n")

    def catjax(line: str) -> None:
        """Shows and runs one command, in which @ stands for the output folder."""
        argv = [word.replace("@", str(folder), 1) for word in line.split()]
        log.info("\n$ catjax %s", shlex.join(argv))
        main.run(argv)

    catjax(
        "prepare @/synthetic-train.jsonl --validation @/synthetic-validation.jsonl "
        "--test @/synthetic-test.jsonl --config quickstart --out @/data"
    )
    # This corpus is small enough for a global shuffle, which avoids importing TensorFlow.
    catjax("train --config quickstart --data @/data --workdir @/run train.shuffle=global")
    catjax("export @/run --out @/model")

    print(f"\nA synthetic article, with names that the model has never seen:\n{article}")
    rewarded = (f"bullets --keywords {word} --given-beta 3" for word in ("cost", "protest"))
    for steering in ("long", *rewarded):
        catjax(f"summarize --raw --model @/model @/synthetic-article.txt --style {steering}")

    catjax("summarize --raw --model @/model @/data/test.jsonl --output @/cat.jsonl")
    catjax("summarize --raw --model lead-3 @/data/test.jsonl --output @/lead-3.jsonl")
    print("\nROUGE on the synthetic test set, which says nothing about real news:")
    catjax("evaluate --references @/data/test.jsonl --predictions @/cat.jsonl @/lead-3.jsonl")
