import collections
import math
from unittest import mock

import numpy as np

from catjax.io import paths
from catjax.text.tfidf import KeywordPicker


def test_picks_follow_the_tf_idf_formula(tokenizer, corpus, tmp_path):
    articles = [tokenizer.encode(record.article) for record in corpus["train"][:100]]
    KeywordPicker.fit([np.unique(ids) for ids in articles], tokenizer).save(paths.path(tmp_path))
    picker = KeywordPicker.load(paths.path(tmp_path), tokenizer)
    df = collections.Counter(i for ids in articles for i in set(ids))
    for ids in articles[:20]:
        scores = {
            i: ids.count(i) * (math.log(101 / (1 + df[i])) + 1)
            for i in ids
            if df[i] <= 50 and (piece := tokenizer.pieces[i])[:1] == " " and piece[2:].isalnum()
        }
        assert picker.pick(ids, 5) == sorted(scores, key=scores.get, reverse=True)[:5]


def test_markers_punctuation_and_style_tokens_are_never_keywords(tokenizer):
    picker = KeywordPicker.fit([np.array([0])] * 3, tokenizer)
    picked = picker.pick(range(len(tokenizer.pieces)), 1000)
    assert len(picked) > 50
    assert all(tokenizer.pieces[i].strip().isalnum() for i in picked)


def test_words_are_picked_without_a_corpus_and_better_with_one():
    pieces = [" the", " said", *[" "] * 900, " The", " league", " Le", "ague", " Gail", " g", "ail"]
    ids = {piece: [i] for i, piece in enumerate(pieces)}
    ids |= {" Said": [902], " League": [904, 905], " gail": [907, 908]}
    tokenizer = mock.Mock(pieces=pieces, keeps_case=True, encode=ids.__getitem__)
    text = "The league said the League said the -lrb- Gail didn't"
    assert KeywordPicker.from_ranks(tokenizer).pick_words(text, tokenizer, 5) == ["league", "Gail"]
    sport = [np.array([0, 1, 903])] * 3
    assert KeywordPicker.fit(sport, tokenizer).pick_words(text, tokenizer, 5) == ["Gail"]
