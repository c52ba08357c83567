"""Reads records from TensorFlow Datasets (TFDS)."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from catjax.config import Style
from catjax.data.records import Record
from catjax.data.sources.columns import Columns, Row
from catjax.data.tensorflow import import_tensorflow
from catjax.errors import CatjaxError

_STYLES: dict[str, Style] = {"cnn_dailymail": "bullets", "newsroom": "long"}


class Dataset:
    """A dataset by its TFDS name, built on first use in `data_dir` or TFDS's default folder."""

    def __init__(self, name: str, data_dir: str | None) -> None:
        import_tensorflow()
        import tensorflow_datasets as tfds

        self._name = name
        try:
            self._builder = tfds.builder(name, data_dir=data_dir)
        except Exception as error:
            raise CatjaxError(f"tfds:{name}: {_first_line(error)}") from None
        if not self._builder.is_prepared():
            try:
                self._builder.download_and_prepare()
            except Exception as error:  # Downloaders and builders raise all kinds.
                raise CatjaxError(self._advice(error)) from None

    @property
    def splits(self) -> list[str]:
        return list(self._builder.info.splits)

    def read(self, split: str, columns: Columns) -> Iterator[Record]:
        """Yields the records of one split, in a fixed order."""
        where = f"tfds:{self._name}@{split}"
        names = columns.used(list(self._builder.info.features.keys()), where)
        try:
            rows = self._builder.as_dataset(split=split, shuffle_files=False)
        except (ValueError, KeyError, AssertionError) as error:
            raise CatjaxError(f"{where}: {_first_line(error)}") from None
        numbered = enumerate(rows.as_numpy_iterator(), 1)
        for record in columns.records(
            Row(f"{where}, row {number}", {name: _plain(row[name]) for name in names})
            for number, row in numbered
        ):
            yield dataclasses.replace(record, style=record.style or _STYLES.get(self._builder.name))

    def _advice(self, error: Exception) -> str:
        """Returns the message for a dataset that could not be built, with what the user can do."""
        if manual := self._builder.MANUAL_DOWNLOAD_INSTRUCTIONS:
            return (
                f"tfds:{self._name} must be downloaded by hand. {' '.join(manual.split())} "
                f"manual_dir is {self._builder.data_dir_root}/downloads/manual. "
                f"Then run this command again. (TFDS said: {_first_line(error)})"
            )
        return (
            f"tfds:{self._name} could not be downloaded and built: {_first_line(error)}. "
            f"Run this command again, or run `tfds build {self._name}` on a machine that reaches "
            "the files and pass its folder as --tfds-dir. A copy in JSON Lines, Parquet, CSV or "
            ".story files also works as a source"
        )


def _plain(value: Any) -> Any:
    """Turns a TFDS feature's NumPy values and bytes into Python's lists, numbers and strings."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else value


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300] or type(error).__name__
