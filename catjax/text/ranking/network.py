"""A small multilayer perceptron, which is fitted by scikit-learn and stored as arrays.

Shapes: N rows, F features.
"""

import dataclasses
import warnings

import numpy as np

_HIDDEN = (48, 24)
_BATCH, _STEPS, _MAX_EPOCHS = 512, 8_000, 200


@dataclasses.dataclass(frozen=True)
class Network:
    """A multilayer perceptron with one output. A layer is a matrix whose last row is the bias."""

    layers: list[np.ndarray]

    @classmethod
    def fit(cls, features_NxF: np.ndarray, targets_N: np.ndarray) -> "Network":
        """Fits the targets by least squares. For targets of 0 and 1, it learns a probability."""
        # Imported here because they are slow to import, and summarizing does not need them.
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        mean_F, scale_F = features_NxF.mean(0), np.maximum(features_NxF.std(0), 0.05)
        batch = min(_BATCH, len(targets_N))
        epochs = min(_MAX_EPOCHS, -(-_STEPS * batch // len(targets_N)))
        network = MLPRegressor(
            hidden_layer_sizes=_HIDDEN,
            alpha=0.02,
            batch_size=batch,
            max_iter=epochs,
            n_iter_no_change=epochs,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit((features_NxF - mean_F) / scale_F, targets_N)
        kernels, biases = network.coefs_, network.intercepts_
        # Fold the standardization into the first layer.
        kernels[0] = kernels[0] / scale_F[:, None]
        biases[0] = biases[0] - mean_F @ kernels[0]
        return cls([np.vstack(layer) for layer in zip(kernels, biases, strict=True)])

    def __call__(self, features_NxF: np.ndarray) -> np.ndarray:
        """Returns each row's prediction, clipped to lie from 0 to 1."""
        x = features_NxF
        for layer in self.layers:
            x = np.maximum(x @ layer[:-1] + layer[-1], 0)
        return np.minimum(x[:, 0], 1)
