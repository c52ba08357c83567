# The built-in model: that of cat-news, on cased text and with the built-in sentence ranker.
# `make builtin-model` trains it, and catjax/assets/model/README.md is its model card.
extends: cat-news
data:
  max_article_tokens: 320
  chooser_articles: 0
  lowercased_copies: {}
  test_size: 0
train:
  steps: 3000
  style_weights: {bullets: 1, long: 1}
  summary_buckets: [40, 72]
  validate_every: 1000
  rouge_articles: 0
decode:  # Tuned on validation and development articles.
  beam: 4
  styles:
    # Without a minimum, skipping every sentence can cost less than copying unusual ones.
    bullets: {chosen_words: 64, splice_cost: 16.0, beta: 4.0, min_length: 25}
    long: {chosen_words: 40, splice_cost: 48.0, beta: 12.0, min_length: 30}
