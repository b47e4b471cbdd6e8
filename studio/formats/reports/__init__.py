"""A report of findings, written for the tools that pipelines use."""

from studio.formats.reports.junit import junit_report
from studio.formats.reports.markdown import markdown_report
from studio.formats.reports.sarif import sarif_report

__all__ = ["junit_report", "markdown_report", "sarif_report"]
