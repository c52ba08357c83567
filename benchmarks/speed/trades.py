"""Measures what each faster setting costs in ROUGE, in the default pipeline.

Each SETTING is a list of options, such as input_tokens=256,beam=2. The first is the baseline, and
the sheets for a blind reading compare it with the last.
"""

import argparse
import json
import pathlib

import catjax
from benchmarks.datasets import read_records
from benchmarks.pretrained.shared import print_header, print_row
from benchmarks.publishing import reading
from benchmarks.publishing.default import replaced_share
from benchmarks.publishing.searches import cached_searches
from catjax.data.sampling import spread

#: The articles that each split takes from each file.
SPLITS = {
    "dev": {"cnndm-test/dev-cased": 119, "cnndm-train/validation": 91, "long/validation": 90},
    "test": {"cnndm-test/cased": 200, "long/test": 100},
}


def main() -> None:
    """Prints a row for each setting, on all articles and on those of each file."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="+", metavar="SETTING")
    parser.add_argument("--data", required=True)
    parser.add_argument("--model", required=True)
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--split", choices=SPLITS, default="dev")
    parser.add_argument("--sheets", type=pathlib.Path, help="a folder for the reading sheets")
    parser.add_argument("--cache", type=pathlib.Path, default="runs/trades")
    args = parser.parse_args()
    model, name = catjax.load(args.model, precision=args.precision), args.model.split("/")[-1]
    files = {
        file: spread(read_records(args.data, file), n) for file, n in SPLITS[args.split].items()
    }
    records = [record for own in files.values() for record in own]
    articles, found = [record.article for record in records], dict[str, list[str]]()
    print_header("Setting", "Articles")
    for setting in args.settings:
        options = {k: json.loads(x) for k, x in (each.split("=") for each in setting.split(","))}
        with cached_searches(args.cache / f"{name}-{args.precision}"):
            summaries = model.decode(articles, keep_going=True, batch_size=8, **options)
        found[setting] = texts = [each.summary for each in summaries]
        baseline, start = found[args.settings[0]], 0
        print_row([setting, "All"], records, texts, baseline)
        for file, own in files.items():
            part = slice(start, start := start + len(own))
            print_row(["", file], own, texts[part], baseline[part])
        print(f"Replaced or dropped: {replaced_share(summaries)}")
    if args.sheets:
        compared = {setting: found[setting][::3] for setting in (args.settings[0], setting)}
        reading.write(reading.Row(articles[::3], compared), name, args.sheets)


if __name__ == "__main__":
    main()
