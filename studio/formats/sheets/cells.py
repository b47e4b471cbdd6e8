"""The values in a rule sheet's cells, in Azure's words. Each function raises ValueError with the cause."""

import re

from studio.design.addresses import parse_ports
from studio.design.errors import quoted

_ANY = dict.fromkeys(("", "*", "any", "all"), "*")
_WORDS = {
    "direction": {"Inbound": "inbound in ingress incoming", "Outbound": "outbound out egress outgoing"},
    "access": {"Allow": "allow allowed permit accept", "Deny": "deny denied block drop reject"},
    "protocol": {"Tcp": "tcp 6", "Udp": "udp 17", "Icmp": "icmp icmpv4 1", "Esp": "esp 50", "Ah": "ah 51"},
}
_MEANINGS = {
    column: {word: meaning for meaning, words in meanings.items() for word in words.split()}
    for column, meanings in _WORDS.items()
}
_MEANINGS["protocol"] |= _ANY
_NOTHING = frozenset(("-", "--", "\u2013", "\u2014", "n/a", "na", "null", "none", "[]", "{}"))
_SPACED_TAGS = re.compile(r"(?i)\b(virtual) (network)\b|\b(azure) (load) ?(balancer)\b")


def is_nothing(cell: str) -> bool:
    return not cell or cell.lower() in _NOTHING


def word(column: str, cell: str) -> str:
    if (meaning := _MEANINGS[column].get(cell.lower())) is None:
        choices = [*_WORDS[column], *(["Any"] if column == "protocol" else [])]
        raise ValueError(f"{quoted(cell)} is not one of {', '.join(choices)}" if cell else "is empty")
    return meaning


def priority(cell: str) -> int:
    if re.fullmatch(r"[1-9][.,][0-9]{3,9}[Ee]\+?0?[23]", cell):  # With fewer digits, Excel may have rounded it.
        cell = f"{float(cell.replace(',', '.')):g}"
    if not (found := re.fullmatch(r"([0-9]{1,2}[,.' \u2019][0-9]{3}|[0-9]{1,9})(?:[.,]00?)?", cell)):
        raise ValueError(f"{quoted(cell)} is not a whole number" if cell else "is empty")
    return int(re.sub(r"\D", "", found[1]))


def items(cell: str) -> list[str]:
    """A list as people, JSON, Python and PowerShell write one."""
    if cell.startswith("System."):
        raise ValueError("PowerShell wrote the name of a list here, not its members. Export it with -join ','")
    text = re.sub(r" *[-\u2013\u2014] *(?=[0-9])", "-", cell) if len(cell) < 100_000 and "  " * 20 not in cell else cell
    text = _SPACED_TAGS.sub(lambda found: "".join(filter(None, found.groups())), text)
    return [_ANY.get(item.lower(), item) for item in re.findall(r"""[^\s,;|\[\]{}"'\u2018-\u201d]+""", text)]


def ports(cell: str) -> list[str]:
    if cell.startswith("the date "):
        raise ValueError(f"Excel has turned this into {cell}. Format the column as text, and type it again")
    if re.fullmatch(r"[1-9][, ][0-9]{3}(\.00?)?|[0-9]{2}[, ]0[0-9]{2}(\.00?)?", cell):
        raise ValueError(f"{quoted(cell)} may be one port or two. Leave out the separator, or write a semicolon")
    found = items(re.sub(r"^([0-9]+)[.,]00?$", r"\1", cell))
    for item in found:
        parse_ports(item)
    return found
