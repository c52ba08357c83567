# The paper's CaT on both styles, with a style token before each article (Section 4).
extends: cat-cnndm.yaml
train:
  style_weights: {}
