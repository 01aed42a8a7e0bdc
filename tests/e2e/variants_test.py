"""`hunt` on synthetic traffic that was written without knowledge of its rules."""

import csv
import os
import unittest

import intrusions
from harness import Case

SEED = int(os.environ.get("DRIFTGATE_TEST_SEED", 1))
# docs/behaviours.md names these. Spraying a password over SMB is found, but as lateral movement.
FOUND_AS = {"smb-spray": "lateral"}
MISSED = {"named-websocket", "inbound-pull"}


def kinds_on(host, incidents):
    return {
        finding["kind"]
        for incident in incidents
        if incident["host"] == host
        for finding in incident["findings"]
    }


class VariantsTest(Case):
    def urgent_incidents(self, folder, home):
        self.every = self.json("hunt", folder, "--home", home)["incidents"]
        return [incident for incident in self.every if incident["severity"] in ("medium", "high")]

    def test_each_variant_is_found_and_no_look_alike(self):
        variants = intrusions.write_variants(self.folder / "logs", SEED)
        incidents = self.urgent_incidents("logs", intrusions.HOME)
        for variant in variants:
            with self.subTest(**variant._asdict()):
                kinds = kinds_on(variant.host, incidents)
                if variant.kind == intrusions.BENIGN:
                    self.assertEqual(kinds, set())
                elif variant.name not in MISSED:
                    self.assertIn(FOUND_AS.get(variant.name, variant.kind), kinds)

    def check_office(self, hosts, days, only_noted=()):
        office = self.json("synth", "--office", "logs", "--hosts", hosts, "--days", days,
                           "--seed", SEED)
        incidents = self.urgent_incidents("logs", office["home"])
        with open(self.folder / office["truth"], newline="") as file:
            planted = list(csv.DictReader(file, delimiter="\t"))
        self.assertTrue(planted)
        for intrusion in planted:
            with self.subTest(intrusion["description"], host=intrusion["host"]):
                among = self.every if intrusion["kind"] in only_noted else incidents
                self.assertIn(intrusion["kind"], kinds_on(intrusion["host"], among))

        def is_true(incident):
            # Both times are RFC 3339 in UTC, so their first 19 characters sort as they do.
            return any(
                incident["host"] in (intrusion["host"], *intrusion["reached"].split(","))
                and incident["raised"][:19] >= intrusion["start"][:19]
                for intrusion in planted
            )

        false = [f"{each['host']}: {each['summary']}" for each in incidents if not is_true(each)]
        self.assertLessEqual(len(false), days, "\n".join(false))

    def test_an_office_over_four_days(self):
        self.check_office(hosts=200, days=4)

    def test_a_small_office_on_its_first_day(self):
        # The upload comes before its host has a past to be compared with, and stays `low`.
        self.check_office(hosts=20, days=1, only_noted=["upload"])


if __name__ == "__main__":
    unittest.main()
