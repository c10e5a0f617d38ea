"""Reader of TSV and CSV, with separator detection and tolerance of irregular quoting."""

import io
import re
from collections import Counter
from itertools import islice

import polars as pl

from factfill.errors import FactfillError
from factfill.io.formula_escaping import unescape_formulas
from factfill.io.tabular.raw_table import WHITESPACE, RawTable, check_table_size

SEPARATORS = "\t,;|"
SAMPLE_LINE_COUNT = 200
QUOTED_CELL_PATTERN = r'"[^"]*(?:""[^"]*)*"'
# The headers of KGTK and of SPARQL results, in which quotes mark a literal.
LITERAL_HEADER_PATTERN = rb"(?i)\s*(?:(?=.*\bnode1\b)(?=.*\blabel\b).*\bnode2\b|\?\w+\t\?)"
COMMENT_BLOCK_PATTERN = rb"(?:[#!%].*\n|\n)*+"
MIN_SPACE_CONSISTENCY = 0.9  # the fraction of lines that spaces must split into equally many cells
FORMAT_BY_SEPARATOR = {"\t": "TSV", " ": "space-separated"}


def read_delimited(source_name: str, data: bytes, min_column_count: int) -> RawTable:
    """Parse UTF-8 `data`, whose rows are expected to have at least `min_column_count` cells."""
    if declaration := re.match(rb'"?sep=([\t,;|])"?[\t,;|]*\n', data, re.IGNORECASE):
        separator = declaration[1].decode()
        data = data[declaration.end() - 1 :]  # the line feed stays, to preserve line numbers
    else:
        comments_end = _find_comments_end(data)
        sample = _sample_lines(data, comments_end)
        separator = _detect_separator(source_name, sample, min_column_count)
        data = _blank_comments(data, comments_end, separator)
    if separator == " " and (b"  " in data or b"\n " in data):  # aligned columns
        data = re.sub(rb'(?m)("[^"\n]*")|^ +| +(?= )', rb"\1", data)

    is_quoted = b'"' in data
    if is_quoted and separator == "\t":
        is_quoted = not re.match(LITERAL_HEADER_PATTERN, data) and is_quoted_tsv(data.decode())
    elif is_quoted:
        data = _normalize_quotes(data.decode(), separator).encode()

    width_counts = _count_row_widths(_sample_lines(data), separator, is_quoted)
    check_table_size(source_name, data.count(b"\n"), max(width_counts), len(data))
    # Polars drops surplus cells silently, so one extra column reveals the rows that have any.
    cells = _parse_cells(data, separator, is_quoted, max(width_counts) + 1)
    line_numbers = _compute_line_numbers(cells) if is_quoted else None
    if separator != "\t" and b"'" in data:
        cells = cells.select(unescape_formulas(pl.all()))
    modal_width = max(
        sorted(width_counts), key=lambda width: (width >= min_column_count, width_counts[width])
    )
    format = FORMAT_BY_SEPARATOR.get(separator, "CSV")
    padding = set(WHITESPACE.encode("ascii", "ignore")) - {ord(separator), ord("\n")}
    is_trimmed = not is_quoted and not any(byte in data for byte in padding) and data.isascii()
    return RawTable.from_cells(
        source_name, format, "line", cells, line_numbers, modal_width, is_trimmed=is_trimmed
    )


def is_quoted_tsv(text: str) -> bool:
    """Whether the quotes in tab-separated `text` are CSV-style quoting instead of part of the ids.

    They are if all are well formed, and either some cell needs them or some row is fully quoted.
    A cell with both a tab and a line break counts as two unpaired quotes with rows between them.
    """
    cell_pattern = r'"(?:[^"\t]|"")*"|"(?:[^"\n]|"")*"|[^"\t\n]*'
    if not _contains_pattern(text, rf"\A(?:(?:{cell_pattern})[\t\n])*\z"):
        return False
    required_quotes_pattern = rf'\A(?:[^"]|{QUOTED_CELL_PATTERN}[\t\n])*"[^"]*(?:[\t\n,;]|"")'
    quoted_row_pattern = r'(?m:^"[^"]*"(?:\t"[^"]*")+(?:\t[^"\t\n]*)*$)'
    return _contains_pattern(text, f"{required_quotes_pattern}|{quoted_row_pattern}")


def _contains_pattern(text: str, pattern: str) -> bool:
    """Unlike `re`, Polars matches in linear time on any input."""
    return bool(pl.Series([text]).str.contains(pattern).item())


def _normalize_quotes(text: str, separator: str) -> str:
    """Quote cells that contain a bare quote, as in `3" nail`, and trim around quoted cells."""
    well_formed_pattern = rf'\A(?:(?:{QUOTED_CELL_PATTERN}|[^"{separator}\n]*)[{separator}\n])*\z'
    if _contains_pattern(text, well_formed_pattern):
        return text
    cell_start = rf"(?<![^{separator}\n])"
    quoted_cell = rf" *+({QUOTED_CELL_PATTERN}) *+(?=[{separator}\n])"
    bare_quote_cell = rf'[^"{separator}\n]*+"[^{separator}\n]*'
    return re.sub(
        f"{cell_start}(?:{quoted_cell}|{bare_quote_cell})",
        lambda match: match[1] or '"' + match[0].replace('"', '""') + '"',
        text,
    )


def _find_comments_end(data: bytes) -> int:
    """Return the offset after the leading comments, or 0 if every line resembles one."""
    comments = re.match(COMMENT_BLOCK_PATTERN, data)
    return comments.end() if comments and comments.end() < len(data) else 0


def _blank_comments(data: bytes, comments_end: int, separator: str) -> bytes:
    """Empty the leading comments, except those with cells, which may be a header or facts."""
    if not comments_end:
        return data
    lines = data[:comments_end].split(b"\n")
    is_prose = separator == " "
    kept_lines = (
        line * (separator.encode() in line and not (is_prose and re.match(rb"\W+ |[!%]", line)))
        for line in lines
    )
    return b"\n".join(kept_lines) + data[comments_end:]


def _sample_lines(data: bytes, offset: int = 0) -> str:
    stream = io.BytesIO(data)
    stream.seek(offset)
    lines = (line for line in stream if not line.isspace())
    return b"".join(islice(lines, SAMPLE_LINE_COUNT)).decode()


def _count_row_widths(sample: str, separator: str, is_quoted: bool) -> Counter[int]:
    """Count the rows of `sample` by their number of cells."""
    if is_quoted:
        sample = re.sub(rf'(?<![^{separator}\n]) *+"[^"]*+(?:""[^"]*+)*+(?:"|\Z)', "", sample)
    return Counter(line.count(separator) + 1 for line in sample.removesuffix("\n").split("\n"))


def _detect_separator(source_name: str, sample: str, min_column_count: int) -> str:
    """Score separators by the rows that they split. CleverCSV, a slow import, decides near ties."""
    if min_column_count > 2 and _is_space_separated(sample):
        return " "
    scores = {  # a row with too few cells counts only as a tiebreaker
        separator: sum(
            row_count if width >= min_column_count else row_count / 100 * (width > 1)
            for width, row_count in _count_row_widths(sample, separator, separator != "\t").items()
        )
        for separator in SEPARATORS
    }
    max_score = max(scores.values())
    candidates = [separator for separator in SEPARATORS if scores[separator] > max_score / 2]
    if not candidates or candidates[0] == "\t":
        return "\t"
    if len(candidates) == 1:
        return candidates[0]
    tied = [separator for separator in candidates if scores[separator] == max_score]
    if len(tied) > 1 and max_score >= 1:
        raise FactfillError(
            f"cannot infer whether {tied[0]!r} or {tied[1]!r} separates the columns of "
            f"{source_name}; add a header, or a first line such as sep={tied[1]}"
        )

    import clevercsv

    dialect = clevercsv.Detector().detect(sample[:20_000], delimiters=candidates)
    detected = dialect.delimiter if dialect else None
    return detected if detected in candidates else max(candidates, key=scores.__getitem__)


def _is_space_separated(sample: str) -> bool:
    """Whether spaces split the lines consistently, and no other separator splits as many."""
    lines = re.sub(r'"[^"\n]*"', "x", sample).splitlines()
    if not lines or "\t" in sample:
        return False
    width, line_count = Counter(len(line.split()) for line in lines).most_common(1)[0]
    if width < 2 or line_count < MIN_SPACE_CONSISTENCY * len(lines):
        return False
    for separator in SEPARATORS:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        is_consistent = max(counts.values(), default=0) >= MIN_SPACE_CONSISTENCY * len(lines)
        is_word_boundary = f"{separator} " in sample
        if is_consistent or is_word_boundary or (width == 2 and counts):
            return False
    return True


def _parse_cells(data: bytes, separator: str, is_quoted: bool, column_count: int) -> pl.DataFrame:
    """Parse one row per record, including empty records, so that rows map to line numbers."""
    return pl.read_csv(
        data or b"\n",
        has_header=False,
        separator=separator,
        quote_char='"' if is_quoted else None,
        schema={str(i): pl.String for i in range(column_count)},
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
    )


def _compute_line_numbers(cells: pl.DataFrame) -> pl.Series:
    """Return the first line number of each row, given that quoted cells may span lines."""
    line_counts = 1 + pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    return cells.select(line_counts.cum_sum() - line_counts + 1).to_series()
