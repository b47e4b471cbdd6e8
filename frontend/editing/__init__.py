"""Editing a design: forms, rule tables, pasted rows, YAML, and planning's proposals."""
