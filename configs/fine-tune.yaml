# Fine-tunes the pretrained BART or T5 in `train.init_from`, which supplies the model section.
# See docs/fine-tuning.md. Not tuned.
data:
  max_article_tokens: 512
  max_summary_tokens: 128
model:
  dropout: 0.1
train:
  batch_size: 16
  learning_rate: 1.0e-4
  warmup_steps: 100
  decay: linear
  clip_norm: 1.0
  epochs: 1
  article_buckets: [256]
  summary_buckets: [64]
  validate_every: 1000
decode:
  beam: 4
  alpha: 1.0
  beta: 1.0
  given_beta: 24.0
  max_length: 128
  no_repeat_ngram: 3
  ngram_unit: tokens
  stopping: early
