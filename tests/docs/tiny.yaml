# Stands in for the manual's configs. It is chosen to compile quickly, and learns nothing.
extends: quickstart
data: {vocab_size: 340, max_article_tokens: 64, validation_size: 4, test_size: 4}
model: {width: 8, mlp_width: 8, decoder_layers: 1, copy_taps: 0, rotary: false, bias: false, norm: rms}
train: {batch_size: 8, steps: 2, warmup_steps: 0, article_buckets: [], rouge_articles: 0}
decode: {beam: 2, max_length: 24, batch_size: 1}
