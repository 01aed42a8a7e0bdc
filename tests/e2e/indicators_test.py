"""Indicators, assets and owners: in `hunt`, in a daemon and in a fleet."""

import gzip
import json
import random
import socket
import unittest

from driftgate.v1 import flow_service_pb2
from fleet import FleetCase
from harness import Case, until
from incidents_test import SCHEMA, flow
from zeek_site import ORIGIN

BAD, OTHER = "198.51.100.7", "203.0.113.9"


def conn(client, server, port=443, at=0, state="SF", size=900, duration=0.5):
    answered = state == "SF"
    return {
        "ts": ORIGIN + at, "uid": f"C{client}{server}{at}", "id.orig_h": client,
        "id.orig_p": 40000 + at, "id.resp_h": server, "id.resp_p": port,
        "proto": "udp" if port == 53 else "tcp", "duration": duration, "conn_state": state,
        "orig_pkts": 6 if answered else 1, "orig_ip_bytes": size if answered else 60,
        "resp_pkts": 5 * answered, "resp_ip_bytes": size * answered,
    }


def lookup(client, name, answer, at=0, resolver="10.0.0.53"):
    ends = {"id.orig_h": client, "id.orig_p": 50000, "id.resp_h": resolver, "id.resp_p": 53}
    return {"ts": ORIGIN + at, "uid": f"D{client}{at}", **ends, "proto": "udp", "trans_id": 1,
            "query": name, "qtype": 1, "rcode": 0, "answers": [answer]}


def owners_file(network, bits, number, name):
    """A MaxMind DB, version 2, of one IPv4 network: a node for each bit of its prefix."""
    def encode(value):
        if isinstance(value, str):
            size = len(value)
            return bytes([0x40 | size] if size < 29 else [0x40 | 29, size - 29]) + value.encode()
        if isinstance(value, dict):
            pairs = (encode(key) + encode(item) for key, item in value.items())
            return bytes([0xE0 | len(value)]) + b"".join(pairs)
        return value

    def u16(value):
        return b"\xa2" + value.to_bytes(2, "big")

    def u32(value):
        return b"\xc4" + value.to_bytes(4, "big")

    address, tree = int.from_bytes(socket.inet_aton(network), "big"), b""
    for node in range(bits):
        records = [bits, bits]
        records[address >> (31 - node) & 1] = node + 1 if node + 1 < bits else bits + 16
        tree += b"".join(record.to_bytes(3, "big") for record in records)
    record = {"autonomous_system_number": u32(number), "autonomous_system_organization": name}
    metadata = {
        "binary_format_major_version": u16(2), "binary_format_minor_version": u16(0),
        "build_epoch": b"\x01\x02\x01", "database_type": "Test-ASN", "description": {},
        "ip_version": u16(4), "languages": b"\x00\x04", "node_count": u32(bits),
        "record_size": u16(24),
    }
    return tree + bytes(16) + encode(record) + b"\xab\xcd\xefMaxMind.com" + encode(metadata)


def reasons(daemon, *flows):
    request = flow_service_pb2.ScoreFlowsRequest(schema=SCHEMA, flows=flows)
    return [each.reason for each in list(daemon.flows.ScoreFlows(iter([request])))[0].verdicts]


class HuntTest(Case):
    def hunt(self, flows, lookups=(), *flags, listed=f"{BAD}\nevil.example\n"):
        (self.folder / "logs").mkdir(exist_ok=True)
        for name, rows in (("conn.log", flows), ("dns.log", lookups)):
            if rows:
                text = "".join(json.dumps(row) + "\n" for row in rows)
                (self.folder / "logs" / name).write_text(text)
        (self.folder / "bad.txt").write_text(listed)
        incidents = self.json("hunt", "logs", "--indicators", "bad.txt", *flags)["incidents"]
        self.by_host = {each["host"]: each for each in incidents}
        return {each["host"]: each["severity"] for each in incidents}

    def test_the_severity_suits_the_evidence(self):
        flows = [
            conn("10.0.0.1", BAD),
            conn("10.0.0.2", BAD, state="S0"),
            conn(BAD, "10.0.0.3", state="S0"),
            conn(BAD, "10.0.0.4"),
            conn(BAD, "10.0.0.5", 22, size=200_000, duration=600),
            conn("10.0.0.6", OTHER),
        ]
        self.assertEqual(
            self.hunt(flows),
            {"10.0.0.1": "medium", "10.0.0.2": "medium", "10.0.0.3": "info", "10.0.0.4": "low",
             "10.0.0.5": "medium"},
        )
        (finding,) = self.by_host["10.0.0.1"]["findings"]
        self.assertEqual((finding["indicator"], finding["indicator_source"]), (BAD, "bad.txt"))

    def test_a_name_accuses_who_asked_and_not_its_resolver_or_a_neighbour(self):
        flows = [conn("10.0.0.1", "10.0.0.53", 53), conn("10.0.0.1", OTHER, at=9)]
        flows.append(conn("10.0.0.2", OTHER, at=10))
        lookups = [
            lookup("10.0.0.1", "WWW.evil.example", OTHER, at=5),
            lookup("10.0.0.53", "www.evil.example", OTHER, at=6, resolver="192.0.2.53"),
            lookup("10.0.0.3", "notevil.example", "192.0.2.1", at=7),
        ]
        self.assertEqual(self.hunt(flows, lookups), {"10.0.0.1": "medium", "10.0.0.53": "low"})
        self.assertEqual([each["flows"] for each in self.by_host["10.0.0.1"]["findings"]], [2])

    def test_a_mistake_in_a_list_calls_a_person_ten_times_at_most(self):
        found = self.hunt([conn(f"10.0.0.{n}", BAD, at=n) for n in range(1, 41)])
        self.assertEqual(sorted(found.values()), ["low"] * 30 + ["medium"] * 10)

    def test_a_bad_line_is_named_and_replay_takes_the_list_too(self):
        self.hunt([conn("10.0.0.1", BAD)], listed=f"0.0.0.0/0\nnonsense\n{BAD}\n")
        result = self.run_program("replay", "logs", "--indicators", "bad.txt", "--json")
        self.assertRegex(result.stderr, "line 1: .* too wide.*\n.*line 2: 'nonsense'")
        self.assertIn(f"{BAD} is on the list", result.stdout)
        flags = "--indicators", "bad.txt", "--verdicts", "bad.txt"
        self.run_program("hunt", "logs", *flags, status=2)

    def test_a_role_excuses_only_what_it_explains(self):
        (self.folder / "assets.csv").write_text(
            "IP Address;Hostname;Role\n10.0.0.8/31;nessus;Vulnerability Scanner\nx;y;z\n"
        )
        flows = [
            conn(client, f"{target}.{n}", 445, at=n, state="S0")
            for n in range(1, 200)
            for client, target in (
                ("10.0.0.7", "10.1.0"), ("10.0.0.8", "10.1.0"), ("10.0.0.9", "192.0.2")
            )
        ]
        found = self.hunt(flows, (), "--assets", "assets.csv")
        self.assertEqual([host for host in found if found[host] == "info"], ["10.0.0.8"])
        self.assertEqual(len(found), 3)
        result = self.run_program("hunt", "logs", "--assets", "assets.csv")
        self.assertIn("10.0.0.9 (nessus)", result.stdout)
        self.assertIn("row 3: 'x' is not an address", result.stderr)


class DaemonTest(Case):
    def load(self, text, *flags):
        (self.folder / "feed").write_bytes(gzip.compress(text.encode()))
        return self.json("indicators", "import", "feed", *flags)

    def test_a_list_is_imported_kept_replaced_and_ended(self):
        daemon = self.start(policy=None)
        contacts = [flow("10.0.0.5", peer, 443, 0) for peer in (BAD, OTHER)]
        reply = self.load(f"{BAD}\n10.0.0.0/16\n{'a' * 64}\n")
        self.assertEqual([reply["list"]["addresses"], reply["rejected"], reply["ignored"]], [1] * 3)
        daemon.kill()
        daemon.start()
        self.assertEqual(reasons(daemon, *contacts), ["indicator", ""])
        until(lambda: self.json("incidents")["incidents"])
        self.run_program("incidents", "dismiss", 1)

        # Neither that answer nor a failed import takes the list out of force.
        self.assert_fails("no usable", "indicators", "import", "-", "--source", "feed", stdin="x\n")
        self.assertEqual(reasons(daemon, *contacts), ["indicator", ""])
        self.load(OTHER)
        (shown,) = self.json("indicators")["lists"]
        self.assertEqual(shown["matches"]["incident_ids"], [1])
        self.assertEqual(shown["matches"]["dismissed"], 1)
        self.assertEqual(reasons(daemon, *contacts), ["", "indicator"])
        self.run_program("indicators", "end", "feed")
        self.assertEqual(reasons(daemon, *contacts), ["", ""])

        self.load(BAD, "--for", "1s")
        until(lambda: not self.json("indicators")["lists"][0]["in_force"])
        self.assertEqual(reasons(daemon, *contacts), ["", ""])

    def test_names_and_owners_show_and_are_read_again_on_reload(self):
        assets, owners, alerts = (self.folder / name for name in ("a.csv", "o.mmdb", "alerts"))
        assets.write_text("address,name\n10.0.0.5,reception\n")
        owners.write_bytes(owners_file("198.51.100.0", 24, 64500, "Example Hosting"))
        settings = f"network.assets={assets}", f"network.owners={owners}", f"alerts.file={alerts}"
        daemon = self.start(*(part for one in settings for part in ("--set", one)), policy=None)
        self.load(BAD)
        owners.write_bytes(b"")
        reasons(daemon, flow("10.0.0.5", BAD, 443, 0))
        until(lambda: self.json("incidents")["incidents"] and alerts.read_text())
        alert = json.loads(alerts.read_text())
        self.assertEqual(alert["alert"]["signature_id"], 1990014)
        self.assertEqual(alert["driftgate"]["incident"]["host_name"], "reception")
        self.assertEqual(alert["driftgate"]["finding"]["peer_owner"], "Example Hosting (AS64500)")

        assets.write_text("address,name\n10.0.0.5,lobby\n")
        owners.write_bytes(owners_file("198.51.100.0", 24, 64501, "Other"))
        daemon.reload()
        (activity,) = self.json("activities", "--host", "10.0.0.5")["activities"]
        self.assertEqual(activity["host_name"], "lobby")
        self.assertEqual(activity["peer_owner"], "Other (AS64501)")
        self.assert_fails("not an unpacked MaxMind", "hunt", "-", "--owners", assets)


class FleetTest(FleetCase):
    def test_a_list_of_several_messages_reaches_a_sensor_and_outlasts_nats(self):
        self.start_nats()
        self.start_coordinator(None)
        sensor, draw = self.start_sensor("a"), random.Random(1)
        names = (".".join(draw.randbytes(30).hex() for _ in range(3)) for _ in range(15_000))
        (self.folder / "big").write_text("".join(f"{name}.example\n" for name in names) + BAD)
        (self.folder / "small").write_text(OTHER)
        for name in ("big", "small"):
            self.run_program("indicators", "import", name)
        contacts = [flow("10.0.0.5", peer, 443, 0) for peer in (BAD, OTHER)]
        until(lambda: reasons(sensor, *contacts) == ["indicator", "indicator"])
        until(lambda: all(each["matches"]["findings"] for each in self.json("indicators")["lists"]))
        self.run_program("indicators", "end", "small")
        until(lambda: reasons(sensor, *contacts) == ["indicator", ""])
        sensor.stop()
        self.nats.kill()
        sensor.start()
        self.assertEqual(reasons(sensor, *contacts), ["indicator", ""])


if __name__ == "__main__":
    unittest.main()
