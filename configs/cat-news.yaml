# cat-cpu with a sentence ranker, salience, Muon and a splice cost, none of which is in the paper.
# See docs/training.md. `make news` trains it.
extends: cat-cpu
data:
  chooser_articles: 12000
model:
  salience: true
train:  # About half an hour on one core.
  optimizer: muon
  minutes: null
  steps: 3800
decode:  # Tuned on validation data, except for the length of bullets.
  keyword_source: chooser
  styles:
    bullets:
      chosen_words: 80
      splice_cost: 48.0
      beta: 6.0
      num_keywords: 30
      min_length: 0
      max_length: 220
      no_repeat_ngram: 0
    long: {chosen_words: 60, splice_cost: 3.0, beta: 12.0, num_keywords: 20, min_length: 38}
