"""The one place that imports TensorFlow."""

import contextlib
import os
from typing import Any


def import_tensorflow() -> Any:
    """Imports and returns TensorFlow, with its logs off and the accelerators left to JAX."""
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "0":  # Importing JAX sets it to 1.
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    import tensorflow as tf

    for kind in ("GPU", "TPU"):
        with contextlib.suppress(RuntimeError):  # The caller's program has started TensorFlow.
            tf.config.set_visible_devices([], kind)
    return tf
