import pytest

from catjax.decoding.generation.keywords import from_phrases, table_width
from catjax.errors import CatjaxError
from catjax.text.names.finder import Names


def spelled(keyword, tokenizer):
    return {"".join(tokenizer.pieces[i] for i in ids) for ids in keyword.spellings}


def test_duplicates_and_blanks_count_once_or_not_at_all(tokenizer):
    keywords = from_phrases(["The  Plan", " ", "the plan", "cost"], "", Names(""), tokenizer)
    assert [keyword.phrase.text for keyword in keywords] == ["The Plan", "cost"]


def test_a_keyword_is_also_spelled_as_its_article_spells_it(tokenizer):
    article = "At CounCil , gail 's “protest” ended."
    council, gail, protest = from_phrases(
        ["council", "Gail's", "PROTEST"], article, Names(article), tokenizer
    )
    split = tuple(i for i in tokenizer.encode("CounCil") if i not in tokenizer.marker_ids)
    assert council.spellings == (tuple(tokenizer.encode("council")), split)
    assert spelled(gail, tokenizer) == {" gail's", " gail 's"}
    assert spelled(protest, tokenizer) == {" protest", "protest"}


def test_the_table_grows_up_to_a_limit(tokenizer):
    assert table_width([]) == 128
    assert table_width(from_phrases(["plan " * 129], "", Names(""), tokenizer)) == 256
    with pytest.raises(CatjaxError, match="at most 2048 tokens"):
        from_phrases(["plan " * 2049], "", Names(""), tokenizer)
