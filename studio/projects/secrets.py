"""Secrets that are shown once, and of which only a hash is kept."""

import hashlib
from secrets import token_urlsafe


def new_secret(prefix: str = "") -> str:
    return prefix + token_urlsafe(32)


def hashed(secret: str) -> str:
    """256 random bits cannot be guessed, so they need neither salt nor a slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
