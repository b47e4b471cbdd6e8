from random import Random

from studio.engine import dead_rules, nsg_rules, space
from tests.engine.networks import FLAT, TAGS, network, rule

WORDS = [
    "Any",
    "Internet",
    "VirtualNetwork",
    "Storage",
    "Storage.UKSouth",
    "Storage.EastUS",
    "AzureCloud",
    "Sql",
    "EventHub",
    "20.60.0.0/17",
    "20.60.128.0/17",
    "52.239.0.0/16",
    "52.240.0.9",
    "0.0.0.0/1",
    "128.0.0.0/1",
    "172.20.0.0/23",
    "::/0",
]


def test_the_short_cuts_find_what_trying_every_rule_in_order_finds():
    random, found = Random(11), 0
    for _ in range(60):
        rules = [
            {"name": f"r{n}"}
            | rule(
                100 + n,
                "Out",
                random.choice(["Allow", "Deny"]),
                protocol=random.choice(["Any", "Any", "Tcp", "Udp", "Icmp"]),
                source=random.choice(["Any", "Any", random.choice(WORDS)]),
                destination=random.sample(WORDS[1:], random.choice([1, 1, 2])),
                ports=random.choice(["Any", "1-100", "101-65535", "80"]),
                source_ports=random.choice(["Any", "Any", "1024-65535"]),
            )
            for n in range(12)
        ]
        net = network(FLAT, {"nsgs/front/rules": rules}, random.choice([None, TAGS]))
        compiled = nsg_rules(net, "main/front", "Outbound")
        deciding = {each.path for each, _ in compiled.split(space().everything) if each}
        expected = [each.path for each in compiled.rules[:12] if each.packets and each.path not in deciding]
        assert [dead.path for dead in dead_rules(net, "front")] == expected
        found += len(expected)
    assert found > 60
