"""VNet and NSG flow logs, which write each flow as a line of fields."""

from collections.abc import Iterator
from typing import Any, Literal

from studio.formats.flow_logs.records import LAST_SECOND, PROTOCOLS, Record, address_of, origin_of, port_numbers

_ENDS: dict[str, Literal["sender", "receiver"]] = {"O": "sender", "I": "receiver"}
# An NSG log has a decision in this field, and a VNet log a state.
_ALLOWED = {"A": True, "B": True, "C": True, "E": True, "D": False}
_PACKETS_RECEIVED = 11


def vnet_records(entry: dict[str, Any]) -> Iterator[Record | None]:
    origin = origin_of("vnets", entry.get("targetResourceID"))
    for flow in entry["flowRecords"]["flows"] or ():
        for group in flow["flowGroups"] or ():
            yield from _records(group["flowTuples"], origin, group.get("rule"))


def nsg_records(entry: dict[str, Any]) -> Iterator[Record | None]:
    origin = origin_of("nsgs", entry.get("resourceId"))
    for flow in entry["properties"]["flows"] or ():
        for group in flow["flows"] or ():
            yield from _records(group["flowTuples"], origin, flow.get("rule"))


def _records(lines: Any, origin: str, logged_rule: object) -> Iterator[Record | None]:
    """None for a line that cannot be read. This is where a replay spends its time, hence the table and the tuple."""
    rule = str(logged_rule or "")[:200].removeprefix("UserRule_").removeprefix("DefaultRule_")
    ports, make = port_numbers(), tuple.__new__
    for line in lines or ():
        try:
            fields = line.split(",")
            if (time := int(fields[0])) > LAST_SECOND:
                time //= 1000
            values = (
                time if 0 < time < LAST_SECOND else 0,
                address_of(fields[1]),
                address_of(fields[2]),
                PROTOCOLS[fields[5]],
                ports[fields[3]],
                ports[fields[4]],
                _ENDS[fields[6]],
                _ALLOWED[fields[7]],
                len(fields) > _PACKETS_RECEIVED and fields[_PACKETS_RECEIVED] not in ("", "0"),
                origin,
                rule,
                "",
            )
        except (AttributeError, LookupError, ValueError):
            yield None
        else:
            yield make(Record, values)
