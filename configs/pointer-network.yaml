# The pointer-generator's LSTM with only a pointer as output (Vinyals, Fortunato and Jaitly 2015).
extends: pointer-generator
model:
  pointer: only
