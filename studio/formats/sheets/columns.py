"""The headings that people give to the columns of a rule sheet."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

_ADDRESS = "(ip|ips|ipaddress(es)?|address(es)?|addr|cidrs?|prefix(es)?|ranges?|servicetags?|tags?|networks?|or|and)*"
_PORTS = "port(s|ranges?|numbers?|no)?"
_ASG = "(asgs?|applicationsecuritygroups?|appsecuritygroups?)(ids?|names?)?"
_SOURCE, _DESTINATION = "(source|sources|src|from)", "(destination|destinations|dest|dst|to|target)"
# Where two headings fit a column that takes one value, the earlier pattern wins.
_HEADINGS = (
    ("nsg", "(nsgs?|(network)?securitygroups?|networkrules|rule(set|group))(name)?"),
    ("resource_group", "(nsg)?(resourcegroup|rg)(name)?"),
    ("subscription", "subscriptionid"),
    ("region", "(nsg)?(location|region)"),
    ("name", "(nsg|security)?rule(name)"),
    ("name", "name|rule"),
    ("priority", "(rule)?(priority|prio)(number)?"),
    ("direction", "(rule|traffic)?direction|dir|in(bound)?(or)?out(bound)?"),
    ("access", "(rule)?access(type)?|allow(or)?deny|permission"),
    ("access", "(rule)?action"),
    ("protocol", "(rule|ip)?(protocols?|proto)"),
    ("source_asgs", _SOURCE + _ASG),
    ("destination_asgs", _DESTINATION + _ASG),
    ("source_ports", f"(source|src){_PORTS}"),
    ("ports", f"(destination|dest|dst|target|service)?{_PORTS}"),
    ("source", _SOURCE + _ADDRESS),
    ("destination", _DESTINATION + _ADDRESS),
    ("description", "(rule)?(description|desc)"),
    ("description", "comments?|notes?|remarks?|purpose|reason|(business)?justification"),
    ("unknown", "unknown"),
)
_PATTERNS = [(column, re.compile(pattern)) for column, pattern in _HEADINGS]
# Azure has a singular and a plural field for each of these, and so do many sheets.
LISTS = ("source", "source_ports", "source_asgs", "destination", "ports", "destination_asgs")


@lru_cache(maxsize=4096)
def _meaning(heading: str) -> tuple[int, str] | None:
    words = unicodedata.normalize("NFKC", heading).lower().removeprefix("properties.")
    for text in (words, re.sub(r"\(.*?\)|\[.*?\]", "", words)):
        plain = re.sub(r"[^a-z0-9]", "", text)
        if found := next(((rank, name) for rank, (name, form) in enumerate(_PATTERNS) if form.fullmatch(plain)), None):
            return found
    return None


def columns_of(row: Sequence[str]) -> dict[str, list[int]] | None:
    """The positions of each column, if the row is the heading of a table of rules."""
    meanings = [
        (meaning, position) for position, cell in enumerate(row) if len(cell) < 80 and (meaning := _meaning(cell))
    ]
    found: dict[str, list[int]] = {}
    for (_, column), position in sorted(meanings):
        if column in LISTS or column not in found:
            found.setdefault(column, []).append(position)
    return found if len(found) >= 4 and not {"priority", "access"}.isdisjoint(found) else None
