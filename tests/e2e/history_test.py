"""The history of each host: exact counts, whatever happens to the daemon."""

import gzip
import json
import shutil
import unittest
import urllib.request
from collections import Counter
from ipaddress import ip_address
from pathlib import Path

from fleet import FleetCase
from harness import DATA, Case, needs_data, until
from zeek_site import HOUR, Host, Site

FIXTURES = Path(__file__).parent / "fixtures"
HOST, PEER = "10.0.1.77", "198.51.100.9"


def write_beacon(folder, flows, start=0):
    """Every 90 s, so 40 an hour. A second host uses another server."""
    site = Site(seed=1)
    bot, other = Host(site, 1, ipv6=False), Host(site, 2, ipv6=False)
    for number in range(flows):
        bot.connect(start + 1 + 90 * number, PEER, 443, 300, 900, name="cdn.example.com")
        other.connect(start + 2 + 90 * number, "198.51.100.10", 8080, 300, 900)
    site.write(folder)
    return folder


class HistoryCase(Case):
    def found(self, *conditions):
        activities = self.json("activities", *conditions)["activities"]
        return [(activity["host"], activity["flows"]) for activity in activities]

    def send_beacon(self, flows, start=0, *flags):
        self.run_program("send", write_beacon(self.folder / "logs", flows, start), *flags)


class HistoryTest(HistoryCase):
    def test_is_searched_by_host_peer_name_port_and_time(self):
        daemon = self.start("--set", "http.listen=127.0.0.1:0")
        self.send_beacon(100)
        for conditions in (["--host", HOST], ["--peer", PEER], ["--name", "example.com"],
                           ["--port", 443]):
            self.assertEqual(self.found(*conditions), [(HOST, 100)])
        self.assertEqual(self.found("--peer", PEER, "--from", "2026-01-05T01:00Z"), [(HOST, 60)])
        (activity,) = self.json("activities", "--peer", PEER)["activities"]
        self.assertEqual([activity[key] for key in ("peer", "name", "port", "proto")],
                         [PEER, "cdn.example.com", 443, 6])
        hours = self.json("activities", activity["id"], "--hours")["hours"]
        self.assertEqual([hour["flows"] for hour in hours], [40, 40, 20])
        self.assertIn("cdn.example.com", self.run_program("activities").stdout)
        self.assertIn("--limit shows more", self.run_program("activities", "--limit", 1).stderr)
        self.assertEqual(self.found("--port", 22), [])
        self.assert_fails("not an address", "activities", "--host", "printer")

        secret = self.json("tokens", "create", "reader", "--role", "viewer")["secret"]
        request = urllib.request.Request(
            f"http://{daemon.status().http_address}/v1/activities?peer={PEER}&order=flows",
            headers={"Authorization": f"Bearer {secret}"},
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            self.assertEqual(json.load(reply)["activities"], [activity])

    def test_a_followed_log_counts_once_however_often_the_daemon_is_killed(self):
        log = write_beacon(self.folder / "logs", 1500) / "conn.log"
        lines = log.read_text().splitlines(keepends=True)
        live = self.folder / "conn.log"
        live.write_text("".join(lines[:100]))
        daemon = self.start("--set", f"follow.paths={live}")
        for at in range(100, len(lines), 500):
            flows = daemon.status().flows
            with open(live, "a") as file:
                file.writelines(lines[at:][:500])
            until(lambda: daemon.status().flows > flows)
            if at % 1000 == 100:
                self.found()
            daemon.kill()
            daemon.start()
        until(lambda: sum(flows for _, flows in self.found()) >= 3000)
        self.assertCountEqual(self.found(), [(HOST, 1500), ("10.0.2.77", 1500)])

    @needs_data
    def test_a_real_beacon_is_whole_after_a_restart(self):
        log = DATA / "data/timelines/beacon-numinon.conn.log.gz"
        with gzip.open(log, "rt") as file:
            rows = [line.split("\t") for line in file if not line.startswith("#")]
        outbound = [row for row in rows if row[6] == "tcp" and ip_address(row[4]).is_global]
        ((host, peer), flows), = Counter((row[2], row[4]) for row in outbound).most_common(1)
        daemon = self.start()
        self.run_program("send", log)
        daemon.stop()
        daemon.start()
        found = self.found("--peer", peer)
        self.assertEqual({sender for sender, _ in found}, {host})
        self.assertEqual(sum(count for _, count in found), flows)

    def test_a_backup_has_it_and_restoring_keeps_the_later_one_aside(self):
        daemon = self.start()
        self.send_beacon(10)
        self.found()
        # These are still in the outbox.
        self.send_beacon(20, HOUR)
        self.run_program("backup", "backup")
        self.send_beacon(40, 2 * HOUR)
        self.assertEqual(self.found("--peer", PEER), [(HOST, 70)])
        self.assert_fails("state store", "backup", "state/history.db")
        daemon.kill()
        for path in daemon.state.glob("state.db*"):
            path.unlink()
        (self.folder / "cut").write_bytes((self.folder / "backup").read_bytes()[:-5000])
        self.assert_fails("--no-history", "restore", "cut", "--state-dir", "state")
        self.run_program("restore", "cut", "--state-dir", "elsewhere", "--no-history")
        self.run_program("restore", "backup", "--state-dir", "state")
        self.assertEqual(len(list(daemon.state.glob("replaced-history-*/history.db"))), 1)
        daemon.start()
        self.assertEqual(self.found("--peer", PEER), [(HOST, 30)])

    def test_a_damaged_history_stops_nothing_else_and_flows_wait_for_a_new_one(self):
        daemon = self.start()
        daemon.stop()
        (daemon.state / "history.db").write_text("not a database\n" * 99)
        daemon.start()
        self.send_beacon(100)
        until(lambda: self.json("incidents")["incidents"])
        self.assertIn("the history is damaged", daemon.status().history.problem)
        self.assert_fails("start anew", "activities")
        self.assertIn("no history", self.run_program("backup", "backup").stderr)
        for path in daemon.state.glob("history.*"):
            path.unlink()
        self.assertEqual(self.found("--peer", PEER), [(HOST, 100)])

    def test_format_1_opens(self):
        (self.folder / "state").mkdir()
        shutil.copy(FIXTURES / "history-1.db", self.folder / "state/history.db")
        self.start()
        self.assertEqual(self.found("--name", "example.com", "--until", "2026-01-05T02:00Z"),
                         [(HOST, 80)])


class FleetHistoryTest(FleetCase, HistoryCase):
    def test_the_coordinator_has_what_its_sensors_saw(self):
        self.start_nats()
        coordinator = self.start_coordinator(None)
        a, b = self.start_sensor("a"), self.start_sensor("b")
        self.send_beacon(30, 0, "--server", a.address)
        until(lambda: self.found("--peer", PEER) == [(HOST, 30)])
        coordinator.kill()
        self.send_beacon(50, HOUR, "--server", b.address)
        coordinator.start()
        until(lambda: self.found("--peer", PEER)[0][1] >= 80)
        self.assertEqual(self.found("--peer", PEER), [(HOST, 80)])
        self.assert_fails("on its coordinator", "activities", "--server", a.address)


if __name__ == "__main__":
    unittest.main()
