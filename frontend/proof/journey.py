"""A trace as a picture: its stops from left to right, with the request above and the reply below."""

from dataclasses import dataclass

from frontend.results import Json

STRIDE, MARGIN = 240, 90
_ICONS = {
    "firewalls": "brick-wall",
    "gateways": "cable",
    "nics": "server",
    "nat_gateways": "arrow-up-from-line",
    "load_balancers": "split",
}
_TONES = {"pass": "good", "deny": "bad", "drop": "bad", "unknown": "doubt"}
_ENDINGS = {"deny": "denied", "drop": "dropped", "unknown": "unknown"}


@dataclass(frozen=True)
class Stop:
    x: int
    label: str
    caption: str
    icon: str
    path: str = ""


@dataclass(frozen=True)
class Leg:
    start: int
    end: int
    y: int
    tone: str
    label: str
    goal: int  # Where it would have ended.

    @property
    def middle(self) -> int:
        return (self.start + self.goal) // 2

    @property
    def arrived(self) -> bool:
        return self.end == self.goal

    @property
    def back(self) -> int:
        return -7 if self.goal > self.start else 7


@dataclass(frozen=True)
class Journey:
    stops: list[Stop]
    legs: list[Leg]

    @property
    def width(self) -> int:
        return self.stops[-1].x + MARGIN


def journey_of(trace: Json) -> Journey | None:
    if not trace["forward"]:
        return None
    example, steps = trace["example"], trace["forward"]
    relays = [*trace["via"], *([trace["egress"]] if "/" in (trace["egress"] or "") else [])]
    stopped_by = "/".join((trace["decided_by"] or "").split("/")[:2])
    relays += [stopped_by] * (
        trace["reason"] == "firewall" and not any(each.startswith("firewalls/") for each in relays)
    )
    places = [(example["from"], "source", "monitor", "")]
    places += [
        (path.split("/")[1], path.split("/")[0].replace("_", " ")[:-1], _ICONS.get(path.split("/")[0], "server"), path)
        for path in dict.fromkeys(relays)
        if path
    ]
    places.append((example["to"], "destination", "globe" if trace["egress"] else "server", ""))
    stops = [Stop(MARGIN + index * STRIDE, *place) for index, place in enumerate(places)]
    first, last = stops[0].x, stops[-1].x
    legs = [_leg("request", steps, stops, first, last, 26, at_stop=trace["reason"] == "firewall")]
    if trace["reply"]:
        legs.append(_leg("reply", trace["reply"], stops[::-1], last, first, 132, at_stop=False))
    return Journey(stops, legs)


def _leg(name: str, steps: list[Json], stops: list[Stop], start: int, goal: int, y: int, *, at_stop: bool) -> Leg:
    states = [step["state"] for step in steps]
    state = next((each for each in ("deny", "drop", "unknown") if each in states), "pass")
    if state == "pass" or steps[-1]["state"] == "pass":
        return Leg(start, goal, y, _TONES[state], f"{name} {_ENDINGS.get(state, 'arrives')}", goal)
    met = {"/".join((step["resource"] or "").split("/")[:2]) for step in steps}
    reached = max(
        (index for index, stop in enumerate(stops[:-1]) if stop.path and (stop.path in met or name == "request")),
        default=0,
    )
    # A rule that stops it after the last route is the receiver's.
    is_routed = any(step["kind"] == "route" for step in steps[:-1])
    share = 0 if at_stop else 0.85 if state == "deny" and is_routed else 0.15 if state == "deny" else 0.5
    end = stops[reached].x + round(share * (stops[reached + 1].x - stops[reached].x))
    return Leg(start, end, y, _TONES[state], f"{name} {_ENDINGS[state]}", goal)
