"""Reads rows from tables in binary formats: Excel workbooks and Parquet files."""

import contextlib
import io
import itertools
import logging
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from catjax.data.sources.columns import Columns, Row
from catjax.data.sources.header import SEARCHED_ROWS, below_header, find_header, note_skipped
from catjax.data.sources.streams import name_of, open_bytes
from catjax.errors import CatjaxError
from catjax.io import paths

log = logging.getLogger(__name__)

# The size limit for a piped table or an unpacked workbook, which are held in memory.
_MAX_BYTES = 1_000_000_000


@contextlib.contextmanager
def _open_seekable(file: paths.Path) -> Iterator[IO[bytes]]:
    """Opens a file for seeking. Both formats keep their index last, so a pipe is read whole."""
    with open_bytes(file) as stream:
        if stream.seekable():
            yield stream
        elif len(content := stream.read(_MAX_BYTES + 1)) > _MAX_BYTES:
            raise CatjaxError(f"{name_of(file)}: over {_MAX_BYTES:,} bytes; save it as a file")
        else:
            yield io.BytesIO(content)


def read_parquet(file: paths.Path, columns: Columns) -> Iterator[Row]:
    """Yields the rows of a Parquet file, reading only the columns that hold a record's fields."""
    import pyarrow.parquet

    name = name_of(file)
    try:
        with _open_seekable(file) as stream:
            table = pyarrow.parquet.ParquetFile(stream)
            used = columns.used(table.schema_arrow.names, name)
            batches = table.iter_batches(batch_size=1024, columns=used)
            for number, cells in enumerate((r for batch in batches for r in batch.to_pylist()), 1):
                yield Row(f"{name}, row {number}", cells)
    except pyarrow.ArrowException as error:
        raise CatjaxError(f"{name}: damaged or not Parquet ({error}); save it again") from None


def read_workbook(file: paths.Path, columns: Columns, sheet: str | None) -> Iterator[Row]:
    """Yields the rows of the named sheet, or else of the only one that has the needed columns."""
    import openpyxl

    name = name_of(file)
    with _open_seekable(file) as stream, _naming_damage(name):
        if sum(part.file_size for part in zipfile.ZipFile(stream).infolist()) > _MAX_BYTES:
            raise CatjaxError(f"{name}: over {_MAX_BYTES:,} bytes unpacked; save it as CSV")
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions.
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        chosen = _choose(book.worksheets, columns, sheet, name)
        name += f", sheet '{chosen.title}'" * (len(book.worksheets) > 1)
        top = _top(chosen)
        if (header := find_header(top, columns)).filled_cells:
            columns.match(top[header.row], f"{name}, row {header.row + 1}")
            note_skipped(top, header, name)
            below = itertools.islice(enumerate(_cells(chosen), 1), header.row + 1, None)
            rows = ((f"{name}, row {number}", cells, None) for number, cells in below)
            yield from below_header(top[header.row], rows, columns)


@contextlib.contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    """Turns any error from reading a workbook into a `CatjaxError` that names the file."""
    try:
        yield
    except CatjaxError:
        raise
    except Exception as error:  # openpyxl lets the errors of its ZIP and XML readers through.
        raise CatjaxError(
            f"{name}: damaged, locked or not an Excel workbook ({error}); save it as .xlsx or CSV"
        ) from None


def _choose(sheets: list[Any], columns: Columns, wanted: str | None, name: str) -> Any:
    """Returns the sheet with the title `wanted`, or else the one whose header fits best."""
    titles = ", ".join(f"'{sheet.title}'" for sheet in sheets)
    if wanted is not None:
        for sheet in sheets:
            if sheet.title.casefold() == wanted.casefold():
                return sheet
        raise CatjaxError(f"{name} has no sheet '{wanted}'; give --sheet one of {titles}")
    headers = [find_header(_top(sheet), columns) for sheet in sheets]
    if sum(header.fits for header in headers) > 1:
        raise CatjaxError(f"{name} has several tables; choose one of {titles} with --sheet")
    chosen = sheets[headers.index(max(headers))]
    if len(sheets) > 1:
        log.info("%s: of the sheets %s, reading '%s'", name, titles, chosen.title)
    return chosen


def _top(sheet: Any) -> list[list[str]]:
    """Returns the rows of a sheet that are searched for a header, padded to the same width."""
    rows = list(itertools.islice(_cells(sheet), SEARCHED_ROWS + 1))
    return [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]


def _cells(sheet: Any) -> Iterator[list[str]]:
    """Yields each row's cells as the text that a CSV file would hold."""
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Many programs store wrong ones.
    for row in sheet.iter_rows(values_only=True):
        whole = (int(x) if isinstance(x, float) and x.is_integer() else x for x in row)
        yield ["" if cell is None else unescape(str(cell)) for cell in whole]
