"""A sheet of connections to trace."""

from studio.design.errors import InputError
from studio.design.files import decode_text
from studio.formats.sheets.tables import csv_table

MOST_FLOWS = 10_000
COLUMNS = ("from", "to", "protocol", "port", "source_port")
_SYNONYMS = {"source": "from", "destination": "to", "ports": "port", "destination_port": "port"}


def read_flow_list(content: bytes, file: str) -> list[tuple[int, dict[str, str]]]:
    """Each row's line, and its cells by column. A column that is left out is empty."""
    table = csv_table(decode_text(content, file), file, _columns)
    rows = [row for row in table.rows if any(row.cells)] if table else []
    start, columns = next(((i, found) for i, row in enumerate(rows) if (found := _columns(row.cells))), (0, None))
    if not columns:
        raise InputError.of("needs a first row that names the columns: from,to,protocol,port", file=file, line=1)
    if not (rows := rows[start + 1 :]):
        raise InputError.of("holds no flows", file=file)
    if len(rows) > MOST_FLOWS:
        raise InputError.of(f"holds more than {MOST_FLOWS:,} flows", file=file)
    for row in rows:
        if any(row.cells[len(columns) :]):
            raise InputError.of("has more cells than columns. Put a list of ports in quotes", file=file, line=row.line)
    return [(row.line, dict.fromkeys(COLUMNS, "") | dict(zip(columns, row.cells, strict=False))) for row in rows]


def _columns(cells: list[str]) -> list[str] | None:
    names = ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]
    names = [_SYNONYMS.get(name, name) for name in names]
    return names if {"from", "to"} <= set(names) else None
