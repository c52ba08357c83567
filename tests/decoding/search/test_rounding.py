"""The search as users run it: with XLA's optimizations, which the other tests turn off."""

import json
import os
import pathlib
import subprocess
import sys

RELEASE = pathlib.Path(__file__).parents[2] / "release/4df2e10"
SUMMARIZE = """
import json, sys, catjax
print(json.dumps(catjax.load(sys.argv[1]).summarize(sys.argv[2:], "bullets", max_length=23)))
"""


def test_an_ending_is_not_its_own_rival_in_a_batch_of_any_size():
    """Bottom-Up's coverage penalty is a product, which XLA fuses into some sums and not others."""
    rows = map(json.loads, (RELEASE / "articles.jsonl").read_text().splitlines())
    alone = json.loads((RELEASE / "expected.json").read_text())["models"]["bottom-up"]["lines"]
    env = {**os.environ, "JAX_NUM_CPU_DEVICES": "1"}
    del env["JAX_DISABLE_MOST_OPTIMIZATIONS"], env["XLA_FLAGS"]
    argv = [RELEASE / "models/bottom-up", *(row["article"] for row in rows)]
    printed = subprocess.check_output([sys.executable, "-c", SUMMARIZE, *argv], env=env)
    assert json.loads(printed) == [line["summary"] for line in alone]
