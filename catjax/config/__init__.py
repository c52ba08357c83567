"""The typed sections of a config, and how they are read from files."""

# ruff: noqa: F401 (these names are re-exported)
from catjax.config.parsing import flatten, parse, to_dict
from catjax.config.sections import (
    RUNTIME_KEYS,
    STYLES,
    Config,
    Control,
    DataConfig,
    DecodeConfig,
    ModelConfig,
    Stopping,
    Style,
    TrainConfig,
)
