"""Splits text into sentences, and tests whether a sentence can be read by itself."""

from catjax.text.sentences.splitting import sentence_spans, split_sentences, unwrap

__all__ = ["sentence_spans", "split_sentences", "unwrap"]
