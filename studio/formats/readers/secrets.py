"""Removes secrets from whatever was read, by the name of their key and by their look."""

import re
from functools import lru_cache
from typing import Any

from studio.formats.doubts import SECRET

_SECRET_KEY = re.compile(
    r"(password|passwd|pwd|passphrase|secret|token|psk|connectionstring|credential|customdata|userdata|kubeconfig"
    r"|protectedsetting|(shared|authorization|service|access|account|primary|secondary|private|api|sas|license)key"
    r"|^pass|^key)s?[0-9]*$"
)
_IN_TEXT = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*"
    r"|\beyJ[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]*"
    r"|(?P<label>[?&]sig=|(?:password|pwd|secret|token|psk|(?:account|access|shared|api)[ _-]?key)[\"']? ?[=:] ?[\"']?)"
    r"[^\s;&\"']+"
    r"|(?P<user>://[^/\s:@]{1,200}:)[^/\s@]{1,500}(?=@)",
    re.IGNORECASE | re.DOTALL,
)


def scrub_secrets(data: Any) -> Any:
    """A copy of JSON data in which every secret is the text `<secret>`."""
    if isinstance(data, str):
        return _scrub_text(data)
    if isinstance(data, dict):
        return {
            _printable(str(key)): SECRET if _holds_secret(str(key), value) else scrub_secrets(value)
            for key, value in data.items()
        }
    if isinstance(data, list | tuple):
        return [scrub_secrets(item) for item in data]
    return data


def _holds_secret(key: str, value: Any) -> bool:
    return bool(value) and value is not True and is_secret_name(key)


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    return bool(_SECRET_KEY.search(re.sub(r"[^a-z0-9]", "", name[-60:].lower())))


def _scrub_text(text: str) -> str:
    if "=" in text or ":" in text or "-----" in text or "eyJ" in text:
        text = _IN_TEXT.sub(lambda found: (found["label"] or found["user"] or "") + SECRET, text)
    return _printable(text)


def _printable(text: str) -> str:
    """JSON can spell a NUL or half a character, which no database or terminal takes."""
    return (text if text.isascii() else text.encode(errors="replace").decode()).replace("\0", "?")
