# The paper's architecture at the size of cat-cpu, without any of catjax's additions to the model.
# Its training settings are cat-cpu's, and have not been tuned for it.
extends: cat-cpu.yaml
model:
  pre_norm: false
  rotary: false
  sinusoid_scale: 1.0
  encoder_window: 0
  output_bias: false
  copy_taps: 0
  copy_layers: 1
