"""Finds what is wrong with a design. `registry` says how a check is written."""

from studio.checks.finding import Example, Finding, Fix, Severity
from studio.checks.registry import Check, all_checks, explain

__all__ = ["Check", "Example", "Finding", "Fix", "Severity", "all_checks", "explain"]
