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
    r"(?P<value>[^\s;&\"']+)"
    r"|(?P<user>://[^/\s:@]{1,200}:)[^/\s@]{1,500}(?=@)",
    re.IGNORECASE | re.DOTALL,
)
# What people write after `password:` to say where it is kept: an address, a variable, a resource's name or a ticket.
_POINTER = re.compile(r"(https?:|[/<$({\[]).*|[a-z0-9]+([-./][a-z0-9]+)+[.,)]*|[A-Z]+-?[0-9]+[.,)]*", re.DOTALL)
_SHORTEST_SECRET = 8

_AZURE_FIELDS, _PROSE_FIELDS = ("azure", "tags"), ("description", "reason")
SEARCHED_FIELDS = (*_AZURE_FIELDS, *_PROSE_FIELDS)  # Of a design.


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


def scrub_field(name: str, value: Any) -> Any:
    """One field of a design. Its other keys are its users' names for things, and prose may speak of a secret."""
    if name in _PROSE_FIELDS and isinstance(value, str):
        return _IN_TEXT.sub(lambda found: found[0] if _is_talk(found["value"]) else _hidden(found), value)
    return scrub_secrets(value) if name in _AZURE_FIELDS else value


def _is_talk(value: str | None) -> bool:
    if value is None:
        return False
    is_mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) < _SHORTEST_SECRET or not is_mixed or bool(_POINTER.fullmatch(value))


def _hidden(found: re.Match[str]) -> str:
    return (found["label"] or found["user"] or "") + SECRET


def _holds_secret(key: str, value: Any) -> bool:
    return bool(value) and value is not True and is_secret_name(key)


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    return bool(_SECRET_KEY.search(re.sub(r"[^a-z0-9]", "", name[-60:].lower())))


def _scrub_text(text: str) -> str:
    if "=" in text or ":" in text or "-----" in text or "eyJ" in text:
        text = _IN_TEXT.sub(_hidden, text)
    return _printable(text)


def _printable(text: str) -> str:
    """JSON can spell a NUL or half a character, which no database or terminal takes."""
    return (text if text.isascii() else text.encode(errors="replace").decode()).replace("\0", "?")
