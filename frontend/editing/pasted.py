"""Rows that are pasted from a spreadsheet, as edits to a table of rules or routes."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, get_origin

from pydantic import ValidationError

from frontend.editing.order import Ladder
from frontend.resources.kinds import KINDS, entries, model_of, shape
from studio.design import Design, InputError, Problem, to_data
from studio.design.edit import entry_key
from studio.design.errors import quoted
from studio.design.load import validation_problems
from studio.design.security import PrioritisedRule
from studio.formats.sheets import cells
from studio.formats.sheets.columns import columns_of
from studio.formats.sheets.tables import Row, csv_table

MOST_ROWS = 2000
Columns = Mapping[str, Sequence[int]]


def usual_columns(kind: str) -> list[str]:
    return ["name", *KINDS[kind].columns.split()]


def pasted_edits(design: Design, collection: str, text: str) -> dict[str, Any]:
    """A row replaces the fields that it has of the entry of its name. Raises InputError, with each row's line."""
    kind = shape(collection)
    columns, rows = _table(kind, text)
    if not 1 <= len(rows) <= MOST_ROWS:
        raise InputError.of(f"paste from 1 to {MOST_ROWS:,} rows, not {len(rows):,}")
    held, problems = entries(design, collection) or {}, list[Problem]()
    read: dict[str, tuple[Row, dict[str, Any]]] = {}
    for row in rows:
        try:
            stated = _fields(kind, columns, row)
            if not stated.get("name"):
                raise InputError.of("is required", place="name")
            if (key := entry_key(stated)) in read:
                raise InputError.of(f"line {read[key][0].line} has the name {quoted(key)} too", place="name")
            merged = (to_data(held[key]) if key in held else {}) | stated
            read[key] = row, {field: value for field, value in merged.items() if value is not None}
            _check(kind, read[key][1])
        except InputError as error:
            problems += error.in_file("", row.line).problems
    if problems:
        raise InputError(*problems)
    if issubclass(model := model_of(kind), PrioritisedRule):
        _choose_priorities(design, collection, model, [data for _, data in read.values()])
    return {f"{collection}/{key}": data for key, (_, data) in read.items()}


def _table(kind: str, text: str) -> tuple[Columns, list[Row]]:
    """With no heading row, the columns are those of the page's own table."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff")
    heading = partial(_heading, kind)
    table = csv_table(text, "", heading)
    has_heading = table is not None
    table = table or csv_table(text, "", lambda row: len(row) == len(usual_columns(kind)))
    if table is None:
        raise InputError.of(f"start with a row of headings, or give these columns: {', '.join(usual_columns(kind))}")
    rows = [row for row in table.rows if any(row.cells)]
    if not has_heading:
        _refuse_wider(rows, len(usual_columns(kind)))
        return {name: [index] for index, name in enumerate(usual_columns(kind))}, rows
    start, columns = next((index, found) for index, row in enumerate(rows) if (found := heading(row.cells)))
    used = {position for positions in columns.values() for position in positions}
    unknown = [cell for position, cell in enumerate(rows[start].cells) if cell and position not in used]
    # A heading that is not understood may be the missing one, and Any would then be wrong.
    if unknown and (missing := [name for name in usual_columns(kind) if name not in (*columns, "priority")]):
        cause = f"there is no column for {', '.join(missing)}. These headings are not known: {', '.join(unknown[:10])}"
        raise InputError.of(cause, line=rows[start].line)
    body = [row for row in rows[start + 1 :] if row.cells != rows[start].cells]
    _refuse_wider(body, len(rows[start].cells))
    if len({row.cells[at] for row in body for at in columns.get("nsg", ()) if at < len(row.cells)} - {""}) > 1:
        raise InputError.of("these rows are for several NSGs. Import the sheet instead")
    return columns, body


def _refuse_wider(rows: Sequence[Row], width: int) -> None:
    if wide := next((row for row in rows if any(row.cells[width:])), None):
        raise InputError.of(f"has more than {width} cells. Put quotation marks around a list", line=wide.line)


def _heading(kind: str, row: list[str]) -> Columns | None:
    model = model_of(kind)
    if issubclass(model, PrioritisedRule):
        return columns_of(row)
    names = (re.sub(r"\W+", "_", cell.lower()) for cell in row)
    found = {name: [index] for index, name in enumerate(names) if name in model.model_fields}
    return found if "name" in found and len(found) > 1 else None


def _fields(kind: str, columns: Columns, row: Row) -> dict[str, Any]:
    """None for a cell that is empty."""
    fields, stated = model_of(kind).model_fields, dict[str, Any]()
    for column, positions in columns.items():
        field = column.removesuffix("_asgs")
        if field not in fields:
            continue
        if max(positions) >= len(row.cells) and field not in ("description", "unknown"):
            raise InputError.of("the row ends before this column", place=field)
        is_list = get_origin(fields[field].annotation) is tuple
        texts = [row.cells[at] for at in positions if at < len(row.cells)]
        texts = [text for text in texts if text and not (is_list and cells.is_nothing(text))]
        try:
            if is_list:
                items = [item for text in texts for item in (cells.ports if "ports" in field else cells.items)(text)]
                if field != column:
                    items = [f"asg:{item.removeprefix('asg:')}" for item in items if item != "*"]
                stated[field] = [*(stated.get(field) or ()), *items] or None
            elif texts or field != "priority":
                stated[field] = _reader(kind, field)(texts[0]) if texts else None
        except ValueError as error:
            raise InputError.of(str(error), place=field) from None
    return stated


def _reader(kind: str, field: str) -> Callable[[str], Any]:
    if field == "priority":
        return cells.priority
    is_word = field in ("direction", "protocol") or (field == "access" and not kind.startswith("admin_rules"))
    return partial(cells.word, field) if is_word else str


def _check(kind: str, data: dict[str, Any]) -> None:
    model = model_of(kind)
    try:
        model.model_validate({"priority": 0, **data} if "priority" in model.model_fields else data)
    except ValidationError as error:
        raise InputError(*validation_problems(error, model, data)) from None


def _choose_priorities(
    design: Design, collection: str, model: type[PrioritisedRule], rules: Sequence[dict[str, Any]]
) -> None:
    for direction in ("Inbound", "Outbound"):
        own = [rule for rule in rules if rule["direction"] == direction]
        if waiting := [rule for rule in own if "priority" not in rule]:
            given = [model.model_validate(rule) for rule in own if "priority" in rule]
            chosen = Ladder(design, collection, direction).next_priorities(len(waiting), given)
            for rule, priority in zip(waiting, chosen, strict=True):
                rule["priority"] = priority
