"""The search as users run it: with XLA's optimizations, which the other tests turn off."""

import json
import pathlib

RELEASE = pathlib.Path(__file__).parents[2] / "release/4df2e10"
SUMMARIZE = """
import json, sys, catjax
model = catjax.load(sys.argv[1])
print(json.dumps(model.summarize(sys.argv[2:], "bullets", max_length=23, raw=True)))
"""


def test_an_ending_is_not_its_own_rival_in_a_batch_of_any_size(optimized_python):
    """Bottom-Up's coverage penalty is a product, which XLA fuses into some sums and not others."""
    rows = map(json.loads, (RELEASE / "articles.jsonl").read_text().splitlines())
    alone = json.loads((RELEASE / "expected.json").read_text())["models"]["bottom-up"]["lines"]
    argv = [RELEASE / "models/bottom-up", *(row["article"] for row in rows)]
    printed = optimized_python("-c", SUMMARIZE, *argv).stdout
    assert json.loads(printed) == [line["summary"] for line in alone]
