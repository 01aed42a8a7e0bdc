"""Kills daemons at random moments while a log grows and rotates. Nothing is lost or counts twice.

DRIFTGATE_KILLS sets how many times, and DRIFTGATE_TEST_SEED the moments.
"""

import gzip
import json
import os
import random
import unittest

from fleet import FleetCase
from harness import until

KILLS = int(os.environ.get("DRIFTGATE_KILLS", 12))
SEED = int(os.environ.get("DRIFTGATE_TEST_SEED", 1))


def without_labels(log):
    """The lines of a Zeek log as a site has them: the last column would answer questions."""
    lines = log.splitlines(keepends=True)
    is_row = ("#fields", "#types", *"0123456789")
    return [line.rpartition("\t")[0] + "\n" if line.startswith(is_row) else line for line in lines]


class ExactlyOnceTest(FleetCase):
    def setUp(self):
        super().setUp()
        self.draw = random.Random(SEED)
        self.home = self.json("synth", "--office", "office", "--hosts", 20, "--days", 1)["home"]
        lines = without_labels((self.folder / "office/conn.log").read_text())
        self.header = "".join(line for line in lines[:8] if line.startswith("#"))
        rows = [line for line in lines if not line.startswith("#")]
        # The intrusions begin between 10:00 and 12:00.
        self.rows = [row for row in rows if float(row.split()[0]) // 3600 % 24 in (10, 11)]
        (self.folder / "whole").write_text(self.header + "".join(self.rows))
        self.expected = self.json("hunt", "whole", "--home", self.home)["incidents"]
        self.assertGreaterEqual(sum("raised" in each for each in self.expected), 3)
        self.log = self.folder / "logs/conn.log"
        self.log.parent.mkdir()
        self.log.write_text(self.header)
        self.alerts = self.folder / "alerts.json"
        self.labelled = set()

    def rotate(self, number):
        rotated = self.log.rename(self.log.with_name(f"conn.log.{number:04}"))
        self.log.write_text(self.header)
        if self.draw.random() < 0.5:
            archive = rotated.with_name(rotated.name + ".gz")
            archive.write_bytes(gzip.compress(rotated.read_bytes()))
            rotated.unlink()

    def label_a_flow(self):
        """One that the daemon acknowledges must be there at the end."""
        for flow in self.json("find", "--limit", 1)["flows"]:
            table = f"flow_id,label\n{flow['flow_id']},unsure\n"
            self.run_program("labels", "submit", "-", stdin=table)
            self.labelled.add(flow["flow_id"])

    def feed_and_kill(self, daemons):
        share = len(self.rows) // KILLS + 1
        for number in range(KILLS):
            with open(self.log, "a") as log:
                log.writelines(self.rows[number * share : (number + 1) * share])
            victim = self.draw.choice(daemons)
            for _ in range(self.draw.randrange(40)):
                victim.status()
            if self.draw.random() < 0.3:
                self.label_a_flow()
            victim.kill()
            if self.draw.random() < 0.4:
                self.rotate(number)
            victim.start()

    def check(self, keeper):
        def comparable(incidents):
            for finding in (finding for each in incidents for finding in each["findings"]):
                finding.pop("sensor", None)
            return incidents

        until(lambda: keeper.status().flows >= len(self.rows))
        until(lambda: comparable(self.json("incidents")["incidents"]) == self.expected)
        self.assertEqual(keeper.status().flows, len(self.rows))
        self.assertEqual(keeper.status().labels, len(self.labelled))
        stored = {alert["id"] for alert in self.json("alerts", "groups", "--limit", 1000)["alerts"]}
        keeper.stop()
        lines = {}
        for line in self.alerts.read_text().splitlines():
            alert_id = json.loads(line)["driftgate"]["alert_id"]
            self.assertEqual(lines.setdefault(alert_id, line), line)
        self.assertEqual(set(lines), stored)
        kept = f"{len(self.rows)} flows, {len(self.expected)} incidents, {len(lines)} alerts"
        print(f"{KILLS} kills kept {kept} and {len(self.labelled)} labels")
        news = [json.loads(line)["driftgate"]["incident"] for line in lines.values()]
        self.assertEqual(
            sorted(each["id"] for each in news if each["change"] == "opened"),
            sorted(each["id"] for each in self.expected if "raised" in each),
        )

    def test_a_lone_daemon(self):
        self.common = {"follow.paths": self.log, "network.home": self.home}
        daemon = self.start(*self.flags({"alerts.file": self.alerts}), policy=None)
        self.feed_and_kill([daemon])
        self.check(daemon)

    def test_a_sensor_and_its_coordinator(self):
        self.start_nats()
        coordinator = self.start_coordinator(None, {"alerts.file": self.alerts}, policy=None)
        sensor = self.start_sensor("edge", {"follow.paths": self.log, "network.home": self.home})
        self.feed_and_kill([sensor, coordinator])

        def all_have_arrived():
            """The coordinator counts a window's flows once it has closed, as it does at a stop."""
            until(lambda: len({sensor.status().flows for _ in range(50)}) == 1)
            sensor.stop()
            sensor.start()
            return coordinator.status().flows >= len(self.rows)

        until(all_have_arrived)
        self.check(coordinator)


if __name__ == "__main__":
    unittest.main()
