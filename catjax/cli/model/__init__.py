"""The commands that train and export a model."""
