# The paper's size with pre-norm, rotary positions, a learning-rate schedule and the copy path, for
# one or more accelerators. Its values have not been tuned at this size.
data:
  vocab_size: 16000
  max_article_tokens: 512
  max_summary_tokens: 128
model:
  activation: gelu
  pre_norm: true
  rotary: true
  sinusoid_scale: 0.3
  output_bias: true
  copy_taps: 3
train:
  batch_size: 128
  learning_rate: 7.0e-4
  warmup_steps: 2000
  decay: cosine
  adam_b2: 0.98
  weight_decay: 0.1
  clip_norm: 1.0
  label_smoothing: 0.1
  steps: 100000
  article_buckets: [256]
decode:
  max_length: 128
  no_repeat_ngram: 3
