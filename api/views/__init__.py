"""Thin views: each translates a request into one call of a service, which checks permission."""
