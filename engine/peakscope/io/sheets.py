"""Tables as spreadsheets and R save them: CSV, TSV or xlsx, perhaps under a title."""

import csv
import gzip
import re
import sys
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd

from peakscope.errors import InputError
from peakscope.io import limits
from peakscope.io.text import damaged, is_gzipped, require_file

Row = tuple[int, list[str]]
"""A line's number, from 1, and its fields."""

HEAD = 30
"""The rows that decide a table's layout."""
_BYTES_A_BYTE = 15
_DELIMITERS = "\t;,| "
_PREAMBLE = re.compile(r'"?(sep=.|# |##|#$|track\s|browser\s)')


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def read_sheet(path: Path) -> pd.DataFrame:
    """The table as trimmed text, with "" for a blank. Of a workbook, the first sheet with rows.

    Titles, notes and empty rows and columns are left out. Columns get distinct names; one that
    has none, such as R's row names, is "column 1". The index holds the file's line numbers.
    """
    header, body = header_and_body(rows(path))
    limits.require_memory(_BYTES_A_BYTE * path.stat().st_size, f"Reading {path.name}")
    lines, records = [], []
    for line, fields in body:
        if any(fields[len(header) :]):
            raise InputError(
                f"Line {line:,} of {path.name} has {len(fields):,} fields, but the header has "
                f"{len(header):,}."
            )
        lines.append(line)
        records.append([sys.intern(field.strip()) for field in fields[: len(header)]])
        if len(records) * len(header) > limits.MAX_TABLE_FIELDS:
            raise InputError(f"{path.name} has more than {limits.MAX_TABLE_FIELDS:,} fields.")
    if not records:
        raise InputError(f"{path.name} has no rows under its header.")
    if not is_workbook(path) and _is_cut(records, len(header)):
        raise InputError(f"The last line of {path.name} lacks fields, so it may be incomplete.")
    table = text_frame(records, len(header)).set_axis(lines).set_axis(_distinct(header), axis=1)
    used = [bool(name) or table.iloc[:, at].ne("").any() for at, name in enumerate(header)]
    return table.loc[:, used]


def text_frame(records: list[list[str]], width: int) -> pd.DataFrame:
    """Pads the short records with blanks, in place."""
    for record in records:
        record += [""] * (width - len(record))
    return pd.DataFrame(records, dtype=object)


def rows(path: Path, progress: Callable[[float], None] | None = None) -> Iterator[Row]:
    """The rows that hold anything. `progress` hears which share of a text file has been read."""
    require_file(path)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"Peakscope cannot read {path.name}; save it as .xlsx or as CSV.")
    for line, fields in _workbook_rows(path) if is_workbook(path) else _text_rows(path, progress):
        if any(field.strip() for field in fields):
            yield line, fields


def header_and_body(found: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
    """The header is the first row about as full as those below it; it gains R's missing field."""
    head = list(islice(found, HEAD))
    if not head:
        return [], found
    filled = [sum(bool(field.strip()) for field in fields) for _, fields in head]
    usual = _commonest(filled)
    first = next(
        at
        for at, n in enumerate(filled)
        if n > usual / 2 or (n == 1 and usual == 2 and _lacks_corner(head[at:], filled[at:]))
    )
    header, below = [name.strip() for name in head[first][1]], head[first + 1 :]
    if below and all(len(fields) > len(header) for _, fields in below[:3]):
        last = len(header)
        if any(len(fields) > last and fields[last].strip() for _, fields in below):
            header.insert(0, "")
    same = head[first][1]
    return header, (row for row in chain(below, found) if row[1] != same)


def _is_cut(records: list[list[str]], width: int) -> bool:
    """Some programs leave out a row's empty last fields, but then hardly in the last row alone."""
    return len(records[-1]) < width and all(len(record) == width for record in records[:-1])


def _lacks_corner(head: list[Row], filled: list[int]) -> bool:
    """Whether a lone name heads the second of two columns, as opposed to being a title."""
    fields = head[0][1]
    if len(head) < 3 or filled[1] != 2:
        return False
    if len(fields) > 1:
        return not fields[0].strip()
    shapes = [re.sub(r"[ACGT]{6,}|\d+", "0", row[0].upper()) for _, row in head[1:3]]
    return shapes[0] == shapes[1]  # the next row is like the one after it, so it is no header


def _text_rows(path: Path, progress: Callable[[float], None] | None) -> Iterator[Row]:
    size = path.stat().st_size
    try:
        with path.open("rb") as raw, _as_text(path, raw) as text:
            lines = _lines(path, text)
            head = list(islice(lines, HEAD * 4))
            delimiter = _delimiter([line for line in head if line.strip()][:HEAD])
            reader = _reader(chain(head, lines), delimiter)
            for fields in reader:
                yield reader.line_num, fields
                if progress and reader.line_num % 256 == 0:
                    progress(raw.tell() / size)
    except UnicodeError:
        raise _not_text(path) from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise damaged(path) from None
    except csv.Error:
        raise InputError(
            f"{path.name} is not a table, or has a quotation mark that is never closed."
        ) from None


def _as_text(path: Path, raw: IO[bytes]) -> IO[str]:
    if is_gzipped(path):
        return gzip.open(raw, "rt", encoding="utf-8-sig")
    return TextIOWrapper(raw, encoding="utf-8-sig")


def _lines(path: Path, text: IO[str]) -> Iterator[str]:
    """Comments above the table become blank lines, so that the lines keep their numbers."""
    above = True
    while line := text.readline(limits.MAX_LINE):
        if "\0" in line:
            raise _not_text(path)
        if len(line) == limits.MAX_LINE:
            raise InputError(f"{path.name} has a line of over {limits.MAX_LINE:,} characters.")
        above = above and bool(_PREAMBLE.match(line) or not line.strip())
        yield "\n" if above else line


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _delimiter(lines: list[str]) -> str:
    """The one that splits most lines into equally many fields; spaces only if nothing else does."""

    def agreement(delimiter: str) -> int:
        try:
            widths = [len(fields) for fields in _reader(lines, delimiter)]
        except csv.Error:
            return 0
        usual = _commonest(widths or [1])
        return widths.count(usual) if usual > 1 else 0

    agreeing = {delimiter: agreement(delimiter) for delimiter in _DELIMITERS}
    enough = max(agreeing.values()) * 0.7
    return next(delimiter for delimiter, n in agreeing.items() if n >= enough)


def _workbook_rows(path: Path) -> Iterator[Row]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            parts = archive.infolist()
        limits.check_expansion(path, sum(part.file_size for part in parts), len(parts))
        with path.open("rb") as raw:
            for sheet in openpyxl.load_workbook(raw, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some writers declare a wrong size
                found = False
                for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
                    fields = ["" if value is None else str(value) for value in values]
                    found = found or any(fields)
                    yield line, fields
                if found:
                    return
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl raise many kinds
        raise damaged(path) from error


def _commonest(numbers: list[int]) -> int:
    counts = Counter(numbers)
    return max(counts, key=lambda number: (counts[number], number))


def _distinct(header: list[str]) -> list[str]:
    names: list[str] = []
    for position, name in enumerate(header, 1):
        name = " ".join(name.split()) or f"column {position}"
        names.append(f"{name} ({position})" if name in names else name)
    return names


def _not_text(path: Path) -> InputError:
    return InputError(f'{path.name} is not UTF-8 text; in a spreadsheet, save it as "CSV UTF-8".')
