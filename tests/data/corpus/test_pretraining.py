"""Pairs that are made from articles alone."""

import json
import re

import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer

import catjax
from catjax.config import DataConfig
from catjax.data.corpus.pretraining import MASK, Sentence, denoising, gap_sentences
from catjax.data.folder import DataFolder
from catjax.io import paths
from catjax.text.sentences import split_sentences


def sentences_of(article):
    return [Sentence(text, len(text.split())) for text in split_sentences(article)]


def test_the_gaps_are_the_sentences_with_the_best_rouge_against_the_rest(corpus):
    scorer, rng, kept, gaps = (
        RougeScorer(["rouge1"], use_stemmer=True),
        np.random.RandomState(0),
        0,
        0,
    )
    for record in corpus["train"][:150]:
        texts = split_sentences(record.article)
        rest = [" ".join(texts[:n] + texts[n + 1 :]) for n in range(len(texts))]
        f1 = [round(scorer.score(*x)["rouge1"].fmeasure, 9) for x in zip(rest, texts, strict=True)]
        best = sorted(np.argsort(np.negative(f1), kind="stable")[: round(0.3 * len(texts))])
        article, summary = gap_sentences(sentences_of(record.article), DataConfig(), rng)
        assert summary.splitlines() == [texts[n] for n in best]
        parts = (re.escape(x) + f"|{MASK}" * (n in best) for n, x in enumerate(texts))
        assert re.fullmatch(" ".join(f"(?:{part})" for part in parts), article)
        kept, gaps = kept + len(best) - article.count(MASK), gaps + len(best)
    assert kept / gaps == pytest.approx(0.2, abs=0.06)


def test_both_tasks_keep_to_the_limits_on_tokens():
    sentences = [Sentence(f"Word{n} is here.", 10) for n in range(100)]
    config, rng = (
        DataConfig(max_article_tokens=205, max_summary_tokens=35),
        np.random.RandomState(0),
    )
    article, summary = gap_sentences(sentences, config, rng)
    assert summary.count("\n") == 2 and "Word19 " in article and "Word20 " not in article
    assert len(split_sentences(denoising(sentences, config, rng)[1])) == 3


def test_denoising_shuffles_sentences_and_masks_three_words_in_ten():
    texts = [" ".join(f"w{n}x{i}" for i in range(40)) + "." for n in range(8)]
    sentences, rng = [Sentence(text, 1) for text in texts], np.random.RandomState(0)
    pairs = [denoising(sentences, DataConfig(), rng) for _ in range(100)]
    for noisy, passage in pairs:
        assert " ".join(texts).endswith(passage)
        assert set(noisy.split()) - {MASK} <= set(passage.split())
    noisy, clean = (" ".join(each).split() for each in zip(*pairs, strict=True))
    masked = len(clean) - len(noisy) + noisy.count(MASK)
    assert masked / len(clean) == pytest.approx(0.3, abs=0.02)
    assert masked / noisy.count(MASK) == pytest.approx(3, abs=0.2)
    orders = [re.findall(r"w(\d)x", text) for text, _ in pairs]
    assert sum(order != sorted(order) for order in orders) > 50


def test_prepare_takes_articles_without_summaries(cli, corpus, small_data, tmp_path):
    (tmp_path / "texts").mkdir()
    for number, record in enumerate(corpus["train"][:20]):
        (tmp_path / f"texts/{number}.txt").write_text(record.article)
    argv = "prepare", tmp_path / "texts", "--tokenizer", small_data, "--workers=1", "--out"
    assert "no .story files" in cli(*argv, tmp_path / "a", "--config=cat-news", fails=True)
    shown = cli(*argv, tmp_path / "a", "--config=cat-pretrain")
    assert "no summary is read" in shown.err
    data = DataFolder(paths.path(tmp_path / "a"))
    assert data.train.pairs == {"bullets": 16, "long": 16}

    # The held-out text is what the loss is measured on, and holds no training article.
    rows = list(map(json.loads, (data.path / "validation.jsonl").read_text().splitlines()))
    decode, shards = data.vocabulary.tokenizer.decode, data.validation.open()
    assert [[decode(ids.tolist()) for ids in shards[n][:2]] for n in range(4)] == [
        [row["article"], row["summary"]] for row in rows
    ]
    assert len({row["id"] for row in rows}) == 4 == 2 * len({x["id"].split(":")[0] for x in rows})


def test_pretraining_refuses_what_needs_summaries():
    with pytest.raises(catjax.CatjaxError, match="so chooser_articles must be 0"):
        catjax.prepare(
            ["a"], config="cat-news", out="a", overrides=["data.pretraining=[denoising]"]
        )
