"""Findings, their help, and their fixes."""
