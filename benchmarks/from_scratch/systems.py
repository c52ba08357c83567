"""Every system at CPU size, on the same pairs for the same time. docs/benchmarks.md has the method.

Everything is kept in --out, so a stopped command resumes and skips what is finished.
"""

import argparse
import json
from typing import Any, NamedTuple

from benchmarks.from_scratch import grid
from catjax.models.families import all_keys, load_config

_WORDS = {"vocabulary": "words", "vocab_size": 8000, "lowercased_copies": {}}
_DATA: dict[str, dict[str, Any]] = {
    "pieces": {},
    "controlled": {"controls": ["length", "source", "entity"]},
    "words": _WORDS,
    "sentences": _WORDS | {"sentence_lines": True},
}
_LSTM = {"width": 64, "embedding_width": 64}
# What cat-cpu's search has, for a model of whole words. Its 85 tokens are about 50 words.
_AS_CAT = {"min_length": 50, "no_repeat_ngram": 3, "constraints": {"known_words": 1}}
_PAPER = load_config("cat-cpu-paper").to_dict()["model"]
_MAY_REPEAT = ("--no-repeat-ngram=0",)
_OWN_MODEL = ("pointer", "coverage", "extracted_sentences")


class System(NamedTuple):
    """The CPU-sized settings of one system, which `config` lays over those of cat-cpu."""

    #: The key in `_DATA` of the data folder that it trains on.
    data: str
    #: Its changes to the model section.
    model: dict[str, Any]
    early_stage: float = 0.0
    #: Search flags, each of which adds a row for this system to the table.
    variants: tuple[str, ...] = ()


_SYSTEMS = {
    "cat-cpu": System("pieces", {}, variants=("--beta=2",)),
    "cat-cpu-paper": System("pieces", _PAPER, variants=("--beta=2",)),
    "seq2seq": System("words", _LSTM),
    "pointer-network": System("words", _LSTM),
    "pointer-generator": System("words", _LSTM, variants=_MAY_REPEAT),
    "pointer-generator-coverage": System("words", _LSTM, early_stage=0.8, variants=_MAY_REPEAT),
    "transformer-pointer": System("pieces", {}),
    "bottom-up": System("words", _LSTM | {"selector_width": 32}, variants=("--mask-threshold=0",)),
    "bottom-up-transformer": System("words", {"selector_width": 32}),
    "sentence-rewriting": System("sentences", _LSTM | {"extracted_sentences": 4}, early_stage=0.7),
    "controllable": System("controlled", {}, variants=("--summary-words=25", "--summary-words=55")),
}


def config(name: str, minutes: float) -> dict[str, Any]:
    """Returns cat-cpu's config with the named system's kind of model, data and training time."""
    system, own, found = _SYSTEMS[name], all_keys(load_config(name)), grid.base_config()
    found["data"] |= _DATA[system.data]
    found["model"] |= {key: own["model"][key] for key in ("family", *_OWN_MODEL)} | system.model
    found["train"] |= {"minutes": minutes, "early_stage": system.early_stage}
    if system.data == "words":  # It keeps its paper's beam and penalties.
        found["decode"] = own["decode"] | _AS_CAT
    if name == "cat-cpu-paper":
        found["train"]["learning_rate"] = own["train"]["learning_rate"]
    if name == "sentence-rewriting":
        # Its extractor does not read the style token, and long summaries would teach it to stop.
        found["train"]["style_weights"] = {"bullets": 1}
        # The minimum is for each sentence. Three or four of them make about as much as CaT's.
        found["decode"] = own["decode"] | {"min_length": 16, "constraints": {"known_words": 1}}
        found["train"]["weight_decay"] = 0.0
        # Its validation is slow, so it runs only at the end of each stage.
        found["train"]["validate_every"] = 10_000
    return found


def main() -> None:
    """Trains each system, summarizes the test set with it, and prints the comparison."""
    parser = argparse.ArgumentParser(description=__doc__)
    grid.add_arguments(parser, "runs/systems")
    parser.add_argument("--systems", nargs="+", choices=_SYSTEMS, default=list(_SYSTEMS))
    parser.add_argument("--minutes", type=float, default=15, help="of training, for each system")
    args = parser.parse_args()
    cells = grid.Grid(args)
    configs = {name: config(name, args.minutes) for name in args.systems}
    corpora = {_SYSTEMS[name].data: found for name, found in configs.items()}
    cells.map(lambda item: cells.prepare(*item), corpora.items())

    def run(name: str) -> list[str]:
        cells.train(name, configs[name], _SYSTEMS[name].data)
        variants = [[], *([flag] for flag in _SYSTEMS[name].variants)]
        return [cells.decode(name, "bullets", flags) for flags in variants]

    rows = [row for rows in cells.map(run, args.systems) for row in rows]
    cells.evaluate("systems", "bullets", [*rows, "lead-3"])
    if (log := args.out / "runs/sentence-rewriting/metrics.jsonl").exists():
        lines, key = map(json.loads, log.read_text().splitlines()), "validation/objective"
        rewards = [f"{line['step']}: {-line[key]:.3f}" for line in lines if key in line]
        print(f"\nThe extractor's validation reward, by step: {', '.join(rewards)}")


if __name__ == "__main__":
    main()
