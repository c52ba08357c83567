"""The stemmer is NLTK's, and costs no import of the rest."""

import subprocess
import sys


def test_stemming_imports_little_and_leaves_nltk_importable():
    code = (
        "import sys; from catjax.text.stems import porter; "
        "print(porter('dying'), porter('generalizations'), 'nltk.classify' in sys.modules); "
        "import nltk; print(nltk.PorterStemmer().stem('dying'), porter('skies'))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == ["die", "gener", "False", "die", "sky"]
