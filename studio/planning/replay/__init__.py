"""Replays logged traffic against a design. See docs/flow-logs.md.

result = replay(network, Logs.at(paths), baseline=deployed)    # .as_json(), .outcome
"""

from studio.planning.replay.judging import replay
from studio.planning.replay.report import Replay

__all__ = ["Replay", "replay"]
