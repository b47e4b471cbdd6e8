"""Finds what is wrong with a design. `registry` says how a check is written."""

from studio.checks.finding import Example, Finding, Fix, Severity
from studio.checks.registry import Check, all_checks, explain
from studio.checks.report import Report
from studio.checks.run import azure_refusals, check_design, quick_check

__all__ = [
    "Check",
    "Example",
    "Finding",
    "Fix",
    "Report",
    "Severity",
    "all_checks",
    "azure_refusals",
    "check_design",
    "explain",
    "quick_check",
]
