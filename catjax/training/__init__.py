"""The training loop, with its objectives, compiled steps, checkpoints and logs."""
