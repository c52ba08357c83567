# The paper's architecture at the size of cat-cpu, without any of catjax's additions to the model.
extends: cat-cpu.yaml
model:
  pre_norm: false
  rotary: false
  sinusoid_scale: 1.0
  encoder_window: 0
  output_bias: false
  copy_taps: 0
  copy_layers: 1
train:
  learning_rate: 1.0e-3  # With post-norm, that of cat-cpu gives a higher validation loss.
