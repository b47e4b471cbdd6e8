"""Reads live Azure, and can do nothing else. See docs/live-azure.md.

`access` says who asks and where, `client` holds the SDK behind the guard of `transport`, and `reader` makes a
`Reading`. Only `runs` uses Django, so commands share the rest.
"""
