"""What a subnet's page adds: its routes, its way out, and who it can talk with."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest

from frontend.proof.questions import EPHEMERAL, cell_services, trace_href
from frontend.results import Json, result_of
from frontend.scope import Scope
from frontend.tables import natural, paged
from studio.design.tags import INTERNET

ROWS = 12
MOST_WAYS = 4


@dataclass(frozen=True)
class Peer:
    name: str
    services: list[str]
    is_certain: bool
    href: str


def context(request: HttpRequest, scope: Scope, name: str) -> dict[str, Any]:
    run = scope.ask("subnet", subnet=name)
    if not (result := result_of(run)):
        return {"run": run, "subnet": name}

    def peers(way: str, side: str) -> Any:
        cells = [(cell, key == way) for key in (way, f"{way}_unknown") for cell in result[key]]
        cells.sort(key=lambda each: (each[0][side] != INTERNET, natural(each[0][side])))
        page: Any = paged(request, cells, ROWS, way)
        page.object_list = [_peer(scope, cell, side, is_certain) for cell, is_certain in page.object_list]
        return page

    # Azure's own routes to nowhere are many, and the same everywhere.
    routes = sorted(result["routes"], key=lambda row: (row["source"] != "User", row["next_hop"] == "None"))
    return {
        "run": run,
        "subnet": name,
        "ways_out": _ways_out(result),
        "has_more_ways": len(result["way_out"]["parts"]) > MOST_WAYS,
        "way_out_href": trace_href(scope, {"from": f"subnet:{name}", "to": INTERNET, "protocol": "Tcp", "port": 443}),
        "routes": paged(request, routes, ROWS, "routes"),
        "inbound": peers("inbound", "from"),
        "outbound": peers("outbound", "to"),
    }


def _ways_out(result: Json) -> list[Json]:
    parts = result["way_out"]["parts"][:MOST_WAYS]
    is_open = any(part["verdict"] == "allowed" for part in parts)
    return parts if is_open or not result["open_way_out"] else [result["open_way_out"], *parts]


def _peer(scope: Scope, cell: Json, side: str, is_certain: bool) -> Peer:
    href = trace_href(scope, {"from": cell["from"], "to": cell["to"], "source_port": EPHEMERAL})
    return Peer(cell[side].removeprefix("subnet:"), cell_services(cell["flows"]), is_certain, href)
