"""Tables as people save them: delimited text or .xlsx."""

import csv
import io
import logging
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hmmx.arrays import Array
from hmmx.errors import DataError, suggest
from hmmx.io.files import read_text, replacing, require

log = logging.getLogger(__name__)

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_MISSING = ("", "na", "n/a", "nan", "null", "none", "?", "-", "#n/a")
_SPACED = "[ \u00a0\u202f'’](\\d{3})\\b"  # thousands, as in 1 234
_SUMMARIES = ("total", "totals", "total:", "grand total")
_TOP = 60  # the rows that the separator and the header are judged by
_ROWS = 50_000  # worked on at once, since every step copies them


def normal(name: str) -> str:
    """A header's name, whatever its letter case and spacing."""
    return re.sub(r"[\s_]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Table:
    """Cells as stripped text, under `normal` column names, indexed by their row in the file."""

    path: Path
    cells: pd.DataFrame
    separator: str = ","

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def __contains__(self, name: str) -> bool:
        return normal(name) in self.cells.columns

    def __len__(self) -> int:
        return len(self.cells)

    def error(self, position: int, cause: str) -> DataError:
        return DataError(f"{self.path}, row {self.cells.index[position]}: {cause}")

    def text(self, name: str) -> Array:
        codes, values = self._column(name).factorize()  # equal cells share one string
        return np.asarray(values, dtype=object)[codes]

    def numbers(self, name: str) -> Array:
        """A column as float64, with NaN for empty cells."""
        values = np.empty(len(self))
        for first, cells in self._parts(name):
            values[first : first + len(cells)], bad = self._parse(cells)
            if bad.any():
                cause = f"'{cells.iloc[bad.argmax()]}' under '{name}' is not a number."
                raise self.error(first + int(bad.argmax()), cause)
        return values

    def times(self, name: str) -> Array:
        """A column of numbers, or of ISO dates or clock times as seconds."""
        if self.is_numeric(name):
            return self.numbers(name)
        column = self._column(name).str.replace(r"^(\d\d:\d\d:\d\d)", r"1970-01-01 \1", regex=True)
        moments = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
        if (bad := moments.isna() & (column != "")).any():
            cause = f"'{column.iloc[bad.argmax()]}' under '{name}' is neither a number nor a time"
            raise self.error(int(bad.argmax()), f"{cause} such as 2024-01-31 13:05:00.")
        return (moments - moments.min()).dt.total_seconds().to_numpy()

    def is_numeric(self, name: str) -> bool:
        """Whether most filled cells are numbers. `numbers` then reports the rest."""
        filled = self._first_filled(name)
        return bool(filled.str.match(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?$").mean() > 0.5)

    def is_blank(self, name: str) -> bool:
        return self._first_filled(name).empty

    def is_time(self, name: str) -> bool:
        """Whether `times` can read the column."""
        iso = r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d([.+Z-]\S*)?"
        return self.is_numeric(name) or bool(self._column(name).str.fullmatch(iso).all())

    def _column(self, name: str) -> pd.Series:
        if name not in self:
            raise DataError(f"{self.path} has no column '{name}'. {suggest(name, self.columns)}")
        return self.cells[normal(name)]

    def _parts(self, name: str) -> Iterator[tuple[int, pd.Series]]:
        column = self._column(name)
        return ((first, column.iloc[first : first + _ROWS]) for first in range(0, len(self), _ROWS))

    def _first_filled(self, name: str) -> pd.Series:
        filled = (cells[~cells.str.lower().isin(_MISSING)] for _, cells in self._parts(name))
        return next(filter(len, filled), pd.Series(dtype=str)).head(1000)

    def _parse(self, cells: pd.Series) -> tuple[Array, Array]:
        column = cells.str.replace("−", "-").str.replace(_SPACED, r"\1", regex=True)
        if column.str.contains(",", regex=False).any():
            if self._decimal_comma:
                column = column.str.replace(r"\.(\d{3})", r"\1", regex=True).str.replace(",", ".")
            else:
                column = column.str.replace(r",(\d{3})\b", r"\1", regex=True)
        missing = column.str.lower().isin(_MISSING)
        valid = column.str.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
        values = column.where(valid, "nan").astype(float).to_numpy()
        return values, (~valid & ~missing).to_numpy() | np.isinf(values)

    @cached_property
    def _decimal_comma(self) -> bool:
        """What a comma in a number means, by the numbers that can be read in one way only."""
        cells = pd.concat([self.cells[name].head(5000) for name in self.columns])
        cells = cells[cells.str.fullmatch(r"[-+−]?[\d.,]+([eE][-+]?\d+)?")].str.lstrip("+-−")
        for mark, other, verdict in ((",", r"\.", True), (r"\.", ",", False)):
            decimal = cells.str.fullmatch(rf"[\d{other}]*{mark}\d+([eE][-+]?\d+)?")
            if (decimal & ~cells.str.fullmatch(rf"[1-9]\d{{0,2}}{mark}\d{{3}}")).any():
                return verdict
        if self.separator == ";":
            return True
        row, cell = next(iter(cells[cells.str.contains(",")].items()), (1, "1,234"))
        raise DataError(
            f"{self.path}, row {row}: the comma in '{cell}' may mark decimals or thousands. "
            "Save the table with decimal points and without thousands separators."
        )


def read_cells(path: Path) -> Table:
    """Every filled row of a file, under the column names "0", "1" and so on."""
    if path.suffix.lower() != ".xlsx":
        return parse_cells(read_text(path, f"a table ({', '.join(SUFFIXES)})"), path)
    try:
        with pd.ExcelFile(require(path), engine="openpyxl") as book:
            read = partial(pd.read_excel, book, header=None, dtype=str, na_filter=False)
            cells, tops = (
                read(),
                {name: read(sheet_name=name, nrows=_TOP) for name in book.sheet_names[1:]},
            )
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise DataError(f"{path} is damaged or not a workbook: {error}") from error
    for name, top in tops.items():
        if _top_rows(top) & _top_rows(cells):
            raise DataError(
                f"{path} goes on in the sheet '{name}'. Save each sheet as a file in one folder, "
                "or join them under one header."
            )
        if not top.empty:
            log.warning("%s: the sheet '%s' is left out; only the first is read.", path.name, name)
    return _filled(_stripped(cells), path, ",")


def _top_rows(cells: pd.DataFrame) -> set[frozenset[str]]:
    """Two sheets that share one of these share a header or a title."""
    return {frozenset(map(normal, row)) - {""} for row in cells.head(_TOP).to_numpy()} - {
        frozenset()
    }


def parse_cells(text: str, path: Path) -> Table:
    """`read_cells` for text that came from `path`."""
    try:
        separator = _separator(text)
        # StringIO would take four bytes a character.
        rows = _split(
            io.TextIOWrapper(io.BytesIO(unicodedata.normalize("NFC", text).encode()), "utf-8"),
            separator,
        )
        chunks = iter(lambda: list(islice(rows, _ROWS)), [])
        cells = [_stripped(pd.DataFrame(_columns(chunk), dtype=str)) for chunk in chunks]
    except csv.Error as error:
        raise DataError(f"{path} is not a table: {error}.") from error
    return _filled(pd.concat(cells) if cells else pd.DataFrame(), path, separator)


def _columns(rows: list[list[str]]) -> dict[int, Sequence[str]]:
    return dict(enumerate(zip_longest(*rows, fillvalue=""))) or {0: [""] * len(rows)}


def _stripped(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.apply(lambda column: column.str.strip())


def _rows(cells: pd.DataFrame, kept: pd.Series) -> pd.DataFrame:
    return cells if kept.all() else cells[kept]  # a large table is not copied in vain


def _filled(cells: pd.DataFrame, path: Path, separator: str) -> Table:
    cells = cells.fillna("")
    cells.index, cells.columns = pd.RangeIndex(1, len(cells) + 1), cells.columns.map(str)
    filled = cells != ""
    if not filled.any(axis=None):
        raise DataError(f"{path} is empty.")
    return Table(path, _rows(cells, filled.any(axis=1)), separator)


def read_table(path: Path) -> Table:
    """A table under its header, which may stand below a title."""
    return under_header(read_cells(path))


def under_header(table: Table) -> Table:
    path, cells = table.path, table.cells
    filled = (cells.head(_TOP) != "").to_numpy()
    extents = filled.shape[1] - filled[:, ::-1].argmax(axis=1)
    # A title is narrower than most rows. A header may lack the names of index columns.
    width = max(np.quantile(extents, 0.75, method="nearest"), min(2, extents.max()))
    at = int(((extents >= width) & (2 * filled.sum(axis=1) >= width)).argmax())
    header, cells = cells.iloc[at], cells.iloc[at + 1 :]
    numbered = [name for name in header if name] == [str(i) for i in range((header != "").sum())]
    numbers = header.str.fullmatch(r"[-+]?[\d.,]*([eE][-+]?\d+)?")
    if numbers.all() and not numbered or at and header.str.fullmatch(r"[-+]?\d*[.,]\d+").any():
        raise table.error(at, "these are numbers. Put a header above them that names every column.")
    cells = _rows(cells, (cells != header).any(axis=1))  # joined files repeat their header
    first = cells.iloc[:, 0]
    if len(cells) > 1 and first.iloc[-1].lower() in _SUMMARIES and first.iloc[-1] != first.iloc[-2]:
        log.warning("%s, row %d is left out: it is a summary.", path.name, cells.index[-1])
        cells = cells.iloc[:-1]
    names = [normal(name) or f"unnamed_{i}" for i, name in enumerate(header)]
    used = [bool(name) or (cells.iloc[:, i] != "").any() for i, name in enumerate(header)]
    cells = cells.set_axis(names, axis=1).loc[:, used]
    if cells.columns.has_duplicates:
        twice = cells.columns[cells.columns.duplicated()][0]
        raise table.error(at, f"two columns are named '{twice}'. Rename one.")
    if cells.empty:
        raise DataError(f"{path} has a header but no rows.")
    table = Table(path, cells, table.separator)
    if not header.iloc[-1] and names[-1] in table:
        row = int((table.text(names[-1]) != "").argmax())
        raise table.error(row, "there are more cells than the header has names.")
    return table


def write_table(rows: Iterable[Mapping[str, Any]] | pd.DataFrame, path: Path) -> None:
    """Write CSV in which no text can pass for a spreadsheet formula."""
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows), dtype=object)
    with replacing(path) as temporary:
        frame.map(_inert).rename(columns=_inert).to_csv(temporary, index=False)


def _inert(cell: Any) -> Any:
    formula = isinstance(cell, str) and re.match(r"[=@\t\r]|[-+](?![\d.]*$)", cell)
    return f"'{cell}" if formula else cell


def _split(lines: Iterable[str], separator: str) -> Iterable[list[str]]:
    trimmed = (line.strip(" \n") + "\n" for line in lines) if separator == " " else lines
    return csv.reader(trimmed, delimiter=separator, skipinitialspace=True)


def _separator(text: str) -> str:
    """The first separator that cuts most of the top rows into equally many cells."""
    lines = [line for line in text[:1_000_000].splitlines() if line.strip()][:_TOP]
    for separator in "\t;|, ":
        widths = Counter(len(row) for row in _split(lines, separator))
        several = sum(count for width, count in widths.items() if width > 1)
        if 2 * several > len(lines):
            return separator
    return ","
