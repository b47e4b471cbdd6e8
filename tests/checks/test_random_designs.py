"""Findings on designs that nobody wrote by hand must agree with what the engine's other questions answer."""

import pytest

from studio.checks import check_design
from studio.design import edited, resource_at
from studio.engine import Network, Packet, diff, trace
from tests.naive.designs import random_design

IDLE = ("rule-shadowed", "rule-redundant", "rule-misplaced", "platform-rule-needless")
LOST = ("asymmetric-route", "no-snat", "forwarded-traffic-refused")


@pytest.mark.parametrize("seed", range(25))
def test_idle_rules_can_be_deleted_and_lost_connections_are_lost(seed):
    design = random_design(seed)
    network = Network(design)
    for finding in check_design(design, network=network).findings:
        if finding.check in IDLE and resource_at(design, finding.resource) in _own_rules(design, finding.resource):
            change = diff(network, Network(edited(design, {finding.resource: None})))
            assert not any((change.opened, change.closed, change.rerouted)), finding
        if finding.check in LOST:
            example = finding.example
            packet = Packet(
                example.source, example.destination, example.protocol, example.port, example.source_port or 49152
            )
            assert trace(network, packet.question()).verdict != "allowed", finding


def _own_rules(design, path):
    section, key, field, _ = path.split("/")
    return getattr(getattr(design, section)[key], field)
