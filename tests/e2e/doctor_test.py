"""Provokes each cause that `doctor` names. tests/doctor has those that take minutes to show."""

import gzip
import os
import re
import shutil
import socket
import sqlite3
import struct
import time
import unittest
from contextlib import closing, suppress
from pathlib import Path

from fleet import NATS_SERVER, FleetCase
from harness import DATA, free_ports, needs_data, synthetic_rows, until
from machine import MachineCase, beacon, browsing, needs_root

REPOSITORY = Path(__file__).resolve().parents[2]


class RunningTest(MachineCase):
    def serve(self, *settings):
        self.daemon = self.start(*(f"--set={setting}" for setting in settings), policy=None)

    def follow(self, text, *settings):
        self.log = self.put("logs/conn.log", text)
        self.serve(f"follow.paths={self.log.parent}", *settings)

    def await_causes(self, *causes):
        """Status and doctor must agree. Returns the words of the first."""
        until(lambda: {problem.cause for problem in self.daemon.status().problems} >= {*causes})
        problems = self.doctor()
        self.assertEqual(list(problems), list(causes))
        self.assertEqual([p["cause"] for p in self.json("status")["problems"]], list(causes))
        self.assertIn(f"\n{causes[0]}\n", self.run_program("status").stdout)
        return problems[causes[0]]["message"] + " " + problems[causes[0]]["advice"]

    def test_a_daemon_that_has_just_started_is_healthy_with_or_without_a_source(self):
        self.serve()
        self.assertEqual(self.doctor(), {})
        self.assertIn("driftgate init", self.run_program("doctor").stdout)
        self.daemon.stop()
        self.daemon.arguments = [f"--set=follow.paths={self.put('logs/conn.log').parent}"]
        self.daemon.start()
        self.assertEqual(self.doctor(), {})

    def test_status_leads_with_traffic_incidents_questions_and_problems(self):
        self.follow(beacon() + browsing())
        until(lambda: self.daemon.status().flows == 100 and self.json("incidents")["incidents"])
        self.assertRegex(
            self.run_program("status").stdout,
            r"^Traffic +Being judged: 100 flows.*\nIncidents +1 needs a person.*\n"
            r"Questions .*\nProblems +None\n",
        )

    @needs_data
    def test_real_attacks_are_not_taken_for_faults(self):
        flows = 0
        for name in ("mirai-34", "nmap"):
            with gzip.open(DATA / f"data/timelines/{name}.conn.log.gz", "rt") as log:
                lines = log.readlines()[:2000]
            self.put(name, "".join(lines))
            flows += sum(not line.startswith("#") for line in lines)
        self.serve(f"follow.paths={self.folder}/mirai-34,{self.folder}/nmap")
        until(lambda: self.daemon.status().flows == flows)
        self.assertEqual(self.doctor(), {})

    def test_no_source(self):
        self.serve("sources.silent_seconds=1")
        self.assertIn("driftgate init", self.await_causes("no-source"))

    def test_a_mistyped_path(self):
        self.put("zeek/current/conn.log")
        self.serve(f"follow.paths={self.folder}/zeek/curent/conn.log")
        self.assertIn("did you mean 'current'?", self.await_causes("missing-path"))
        self.assertIn("Not judged", self.run_program("status").stdout)
        self.put("zeek/curent/conn.log")
        self.assertEqual(self.doctor(), {})

    def test_a_log_that_was_just_rotated_away_is_not_missing(self):
        log = self.put("conn.log", browsing())
        self.serve(f"follow.paths={log}")
        until(lambda: self.daemon.status().flows == 60)
        log.unlink()
        self.assertEqual(self.doctor(), {})

    def test_a_silent_source(self):
        self.follow('{"event_type":"stats"}\n', "sources.silent_seconds=1")
        self.assertIn("no flow since", self.await_causes("silent-source"))

    def test_a_failing_source(self):
        self.serve("capture.interfaces=no-such-nic")
        self.assertIn("no-such-nic", self.await_causes("failing-source"))

    def test_unreadable_input(self):
        self.follow(browsing() + '{"ts": 17\n' * 20)
        self.assertIn("20 records", self.await_causes("unreadable-input"))

    def test_one_sided_traffic(self):
        self.follow(browsing(replies=0))
        self.assertIn("100% of its TCP", self.await_causes("one-sided-traffic"))

    def test_wrong_home_networks(self):
        self.follow(browsing("192.0.2"), "network.home=10.0.0.0/8")
        self.assertIn('["10.0.0.0/8","192.0.2.0/24"]', self.await_causes("wrong-home"))

    def test_a_home_that_is_everywhere(self):
        self.serve("network.home=0.0.0.0/0")
        self.assertIn("every address", self.await_causes("wrong-home"))

    def test_a_wrong_clock(self):
        self.follow(browsing(ahead=7200))
        self.assertRegex(self.await_causes("wrong-clock"), r"2(\.0)? h ahead")

    def test_sampled_traffic_which_a_site_may_accept(self):
        (port,) = free_ports(1, socket.SOCK_DGRAM)
        config = self.put("d.toml", f'netflow.listen = "127.0.0.1:{port}"\n')
        self.daemon = self.start("--config", config, policy=None)
        # NetFlow v5, with one packet in 100 sampled.
        header = struct.pack(">HHIIIIBBH", 5, 1, 9000, int(time.time()), 0, 0, 0, 0, 0x4000 | 100)
        ends = struct.pack(">IIIHH", 0x0A000001, 0xC6336407, 0, 0, 0)
        counts = struct.pack(">IIIIHHBBB9x", 3, 900, 1000, 2000, 40000, 443, 0, 0x18, 6)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as exporter:
            exporter.sendto(header + ends + counts, ("127.0.0.1", port))
        self.assertIn("problems.ignore", self.await_causes("sampled-traffic"))
        config.write_text(config.read_text() + 'problems.ignore = ["sampled-traffic"]\n')
        self.daemon.reload()
        self.assertEqual(self.doctor(), {})

    def test_a_webhook_that_fails_is_named_without_its_secret(self):
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            port = deaf.getsockname()[1]
            self.follow(beacon(), f"alerts.webhooks=http://127.0.0.1:{port}/s3cret")
            words = self.await_causes("failing-output")
        self.assertIn("alerts.webhooks", words)
        self.assertNotIn("s3cret", words)

    def test_an_alert_file_that_cannot_be_written_shows_before_the_first_alert(self):
        self.serve(f"alerts.file={self.folder}/absent/alerts.json")
        self.assertIn("alerts.file", self.await_causes("failing-output"))

    def test_a_full_disk_and_then_a_failing_store(self):
        self.enter_mount_namespace()
        disk = self.folder / "state"
        disk.mkdir()
        self.mount_small_disk(disk)
        self.serve()
        self.assertEqual(self.doctor(), {})
        with suppress(OSError), open(disk / "filler", "wb") as filler:
            filler.write(bytes(16 << 20))
        self.assert_fails("its disk is full", "freeze")
        self.await_causes("full-disk", "failing-store")
        self.daemon.kill()
        config = self.put("d.toml", f'state_dir = "{disk}"')
        self.assertEqual(list(self.doctor("--config", config)), ["full-disk", "daemon-down"])

    def test_questions_that_nobody_answers(self):
        self.follow(beacon() + browsing())
        until(lambda: self.daemon.status().open_label_requests > 1)
        self.assertEqual(self.doctor(), {})
        self.daemon.stop()
        with closing(sqlite3.connect(self.daemon.state / "state.db")) as store, store:
            store.execute("UPDATE label_requests SET steady_time = steady_time - 5 * 86400000000")
        self.daemon.start()
        self.assertIn("labels review", self.await_causes("unanswered-questions"))
        question = self.daemon.pending()[0]
        self.daemon.truth[question.flow_id] = "LABEL_BENIGN"
        self.daemon.submit([question])
        self.assertEqual(self.doctor(), {})

    def test_an_edit_that_is_not_in_force_or_would_stop_the_next_start(self):
        config = self.put("d.toml", f'state_dir = "{self.folder}/state"\n')
        self.daemon = self.start("--config", config)
        del self.environment["DRIFTGATE_SERVER"]
        self.assertEqual(self.doctor("--config", config), {})
        config.write_text(config.read_text() + f'follow.paths = ["{self.put("conn.log")}"]\n')
        self.assertEqual(list(self.doctor("--config", config)), ["needs-restart"])
        self.daemon.reload()
        server = ("--server", self.daemon.address)
        self.assertIn("follow.paths", self.doctor(*server)["needs-restart"]["message"])
        config.write_text("wrokers = 2")
        self.assertIn("bad-configuration", self.doctor("--config", config, *server))


class StoppedTest(MachineCase):
    def check(self, text):
        self.put(self.config, f'state_dir = "{self.folder}/var/lib/driftgate"\n{text}\n')
        problems = self.doctor("--root", self.folder)
        self.assertIn("does not answer", problems.pop("daemon-down")["message"])
        return {cause: problem["message"] for cause, problem in problems.items()}

    def test_a_sound_set_up_lacks_only_its_daemon(self):
        self.install_unit()
        self.assertEqual(self.check(f'follow.paths = ["{self.put("opt/conn.log")}"]'), {})

    def test_a_bad_configuration(self):
        for text, words in {
            "[folow]\npaths = []": "driftgate.toml:3: unknown setting",
            'http.listen = "0.0.0.0:8440"': "tls.certificate",
            'problems.ignore = ["wrong-hom"]': "did you mean 'wrong-home'",
        }.items():
            self.assertIn(words, self.check(text)["bad-configuration"])

    def test_a_busy_port(self):
        with socket.create_server(("127.0.0.1", 0)) as other:
            problems = self.check(f'http.listen = "127.0.0.1:{other.getsockname()[1]}"')
        self.assertIn("another program", problems["busy-port"])

    def test_paths_that_the_sandbox_hides_or_makes_read_only(self):
        self.install_unit()
        log = self.put("home/kim/conn.log")
        (self.folder / "link").symlink_to(log.parent)
        for path in (log, self.folder / "link"):
            self.assertIn("hides /home", self.check(f'follow.paths = ["{path}"]')["hidden-path"])
        assets = self.put("root/assets.csv", "address,name\n10.0.0.1,gateway\n")
        self.assertIn("hides /root", self.check(f'network.assets = "{assets}"')["hidden-path"])
        alerts = self.put("srv/alerts.json")
        alerts.chmod(0o666)
        self.assertIn("read-only", self.check(f'alerts.file = "{alerts}"')["unwritable-path"])
        self.put(self.drop_in, "[Service]\nReadWritePaths=/srv\n")
        self.assertEqual(self.check(f'alerts.file = "{alerts}"'), {})

    def test_a_capture_that_the_service_may_not_make(self):
        self.install_unit()
        self.assertIn("CAP_NET_RAW", self.check('capture.interfaces = ["lo"]')["failing-source"])

    @needs_root
    def test_paths_that_the_services_user_may_not_use(self):
        self.install_unit()
        log = self.put("opt/zeek/conn.log")
        log.chmod(0o640)
        shutil.chown(log, group="daemon")
        follow = f'follow.paths = ["{log.parent}"]'
        self.assertIn(f"nobody cannot read {log}", self.check(follow)["unreadable-path"])
        self.put(self.drop_in, "[Service]\nSupplementaryGroups=daemon\n")
        self.assertEqual(self.check(follow), {})
        self.put("var/lib/driftgate/state.db")
        self.assertIn("nobody cannot write", self.check(follow)["unwritable-path"])


@unittest.skipUnless(os.path.exists(NATS_SERVER), "nats-server is not installed")
class FleetTest(FleetCase, MachineCase):
    def test_a_coordinator_names_what_ails_a_sensor_and_a_broken_link(self):
        self.start_nats()
        self.start_coordinator(self.train(synthetic_rows(300, seed=1)))
        sensor = self.start_sensor("edge", {"network.home": "0.0.0.0/0"})
        problem = until(lambda: self.doctor().get("failing-fleet"))
        self.assertIn("edge reports: network.home", problem["message"])
        self.nats.kill()
        until(lambda: "failing-fleet" in self.doctor("--server", sensor.address))


class GuideTest(unittest.TestCase):
    def test_the_guide_lists_every_cause(self):
        causes = re.findall(r'= "([a-z-]+)"', (REPOSITORY / "lib/doctor/causes.h").read_text())
        guide = (REPOSITORY / "docs/first-week.md").read_text()
        self.assertGreater(len(causes), 20)
        self.assertEqual([cause for cause in causes if f"`{cause}`" not in guide], [])


if __name__ == "__main__":
    unittest.main()
