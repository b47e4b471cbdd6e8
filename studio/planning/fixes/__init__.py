"""Writes what a design lacks. `run` decides; the other modules each write one kind of entry."""
