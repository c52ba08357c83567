# A joint model that trains in one hour on two cores, on about 60,000 pairs. cat-news extends it.
data:
  vocab_size: 4000
  tokenizer_articles: 20000
  shard_size: 5000
  lowercased_copies: {bullets: 1.0, long: 0.25}
model:
  width: 128
  heads: 2
  encoder_layers: 1
  decoder_layers: 2
  mlp_width: 256
  dropout: 0.0
  pre_norm: true
  rotary: true
  sinusoid_scale: 0.3
  encoder_window: 40
  output_bias: true
  copy_taps: 3
  copy_layers: 2
train:
  batch_size: 16
  learning_rate: 4.0e-3
  warmup_steps: 100
  decay: linear
  adam_b2: 0.99
  weight_decay: 0.1
  clip_norm: 1.0
  minutes: 56
  style_weights: {bullets: 1, long: 2}
  article_buckets: []
  summary_buckets: [40, 56, 72]
  log_every: 100
  validate_every: 2000
  rouge_articles: 32
decode:  # Tuned on validation data.
  beta: 2.0
  max_length: 130
  styles:
    bullets: {min_length: 85, no_repeat_ngram: 3}
    long: {min_length: 46, no_repeat_ngram: 2}
