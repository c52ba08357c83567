# The paper's CaT on CNN/DailyMail: bullet-point summaries only. The values are from Appendix A.1.
data:
  vocab_size: 10000
  max_article_tokens: 400
  max_summary_tokens: 100
model:
  width: 512
  heads: 8
  # The paper gives 10 layers without saying how many are in the encoder.
  encoder_layers: 5
  decoder_layers: 5
  # The paper gives neither of these; they are the base Transformer's.
  mlp_width: 2048
  dropout: 0.1
  copy_taps: 0
train:
  batch_size: 16
  learning_rate: 1.0e-4
  decay: constant
  epochs: 25
  style_weights: {bullets: 1}
  validate_every: 10000
decode:
  beam: 8
  beta: 1.0
  alpha: 0.0
  num_keywords: 10
