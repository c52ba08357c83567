import re


def test_help_needs_no_jax(optimized_python):
    done = optimized_python("-X", "importtime", "-m", "catjax", "train", "--help")
    assert "--dry-run" in done.stdout
    assert not re.search(r"\| +jax$", done.stderr, re.MULTILINE)
