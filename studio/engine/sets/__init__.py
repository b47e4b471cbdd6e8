"""Exact sets of packets, and the ways to build and read them."""
