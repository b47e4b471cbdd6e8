"""NSG rules as people keep them in spreadsheets: their tables, their headings, and how we write one."""

from studio.formats.sheets.writing import rules_as_csv, rules_as_workbook

__all__ = ["rules_as_csv", "rules_as_workbook"]
