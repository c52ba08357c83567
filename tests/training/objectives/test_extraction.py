import jax
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from catjax.models.rewriting.token_rouge import Text
from catjax.text.tokenizers.interface import pad
from catjax.training.objectives.extraction import returns

LINES = st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=5), min_size=1, max_size=3)
compiled = jax.jit(returns)


def text(lines):
    return Text(*(x[None] for x in pad([*lines, [], []][:3], 5)))


def rouge(kind, *texts):
    words = (" ".join(str(i) for line in lines for i in line) for lines in texts)
    return RougeScorer([kind]).score(*words)[kind].fmeasure


@settings(max_examples=60)
@given(LINES, LINES)
def test_returns_discount_rouge_scores_own_rewards(rewritten, reference):
    rewards = [rouge("rougeL", [line], reference[i : i + 1]) for i, line in enumerate(rewritten)]
    rewards.append(rouge("rouge1", rewritten, reference))
    expected = [sum(0.95**n * r for n, r in enumerate(rewards[t:])) for t in range(3)]
    found = compiled(text(rewritten), text(reference), text(rewritten).lengths > 0)
    np.testing.assert_allclose(found[0], expected, atol=1e-6)
