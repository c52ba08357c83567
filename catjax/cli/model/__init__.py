"""The commands that train a model, follow its run and export it."""
