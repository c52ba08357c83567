"""A copied sentence gets the article's punctuation back."""

import pytest

from catjax.text.document import Document

ARTICLE = Document("On Monday the pier, which is old, closed at noon. Will it ever reopen? Yes...")


@pytest.mark.parametrize(
    ("written", "restored"),
    [
        ("On Monday the pier, which is old, closed at noon..", "closed at noon."),
        ("On Monday the pier, which is old, closed at noon?", "closed at noon."),
        ("The pier closed at noon..", "closed at noon."),
        ("Will it ever reopen.", "reopen?"),
        ("Nobody knows if it will ever reopen.", "reopen."),
        ("The pier, , which is old, closed.", "pier, which is old, closed."),
    ],
)
def test_a_doubled_or_changed_mark_is_restored(written, restored):
    assert ARTICLE.words.restore(written).endswith(restored)
