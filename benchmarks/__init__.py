"""Measures speed and memory on seeded inputs. Run `python -m benchmarks --help`."""
