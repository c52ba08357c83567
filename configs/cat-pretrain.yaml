# Pretrains the model of cat-news on articles without summaries. See docs/training-methods.md.
extends: cat-news
data:
  pretraining: [gap_sentences, denoising]
  chooser_articles: 0
  lowercased_copies: {}
train:
  style_weights: {bullets: 1, long: 1}  # Gap sentences and denoising.
  article_buckets: [104]
  summary_buckets: []
  rouge_articles: 0
