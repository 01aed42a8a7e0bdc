"""`driftgate init`, on machines that are made of a folder."""

import json
import os
import pty
import queue
import shutil
import subprocess
import threading
import tomllib
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer

from harness import BIN, TIMEOUT
from machine import MachineCase, beacon, browsing, needs_root

ZEEK = "opt/zeek/logs/current/conn.log"
HOOK = "http://127.0.0.1:9/s3cret"


class InitTest(MachineCase):
    def init(self, *flags, **options):
        return self.run_program("init", "--root", self.folder, *flags, stdin="", **options).stdout

    def written(self):
        return tomllib.loads(self.config.read_text())

    def listen_for_posts(self):
        posts = queue.Queue()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                posts.put(self.rfile.read(int(self.headers["Content-Length"])).decode())
                self.send_response(204)
                self.end_headers()

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}/s3cret", posts

    def test_from_a_zeek_folder_to_an_incident_at_a_webhook(self):
        self.put(ZEEK, beacon() + browsing())
        url, posts = self.listen_for_posts()
        self.assertNotIn("s3cret", self.init("--webhook", url))
        self.assertEqual(self.config.stat().st_mode & 0o777, 0o600)
        self.assertLess(len(self.config.read_text().splitlines()), 30)
        with subprocess.Popen([BIN / "driftgated", "--config", self.config]) as daemon:
            try:
                self.assertIn("10.1.2.66", posts.get(timeout=TIMEOUT))
                del self.environment["DRIFTGATE_SERVER"]
                self.assertEqual(self.doctor("--root", self.folder), {})
            finally:
                daemon.terminate()

    def test_it_takes_one_source_the_best_that_it_finds(self):
        self.assert_fails("--follow PATH", "init", "--root", self.folder, stdin="")
        for name, received, sent in (("eth0", 900_000, 800_000), ("eth1", 5000, 3), ("lo", 9, 9)):
            self.put(f"sys/class/net/{name}/statistics/rx_packets", f"{received}\n")
            self.put(f"sys/class/net/{name}/statistics/tx_packets", f"{sent}\n")

        def chosen():
            found = self.json("init", "--root", self.folder, "--dry-run")
            settings = tomllib.loads(found["text"])
            return settings.get("follow") or settings["capture"], found["drop_in"]

        self.assertEqual(chosen()[0], {"interfaces": ["eth1"]})
        self.assertIn("AmbientCapabilities=CAP_NET_RAW", chosen()[1])
        self.put("etc/suricata/suricata.yaml", '# default-log-dir: /a\ndefault-log-dir: "/ids/"\n')
        eve = self.put("ids/eve.json")
        self.assertEqual(chosen(), ({"paths": [str(eve)]}, ""))
        self.put("opt/zeek/etc/zeekctl.cfg", "LogDir = /data/zeek\n")
        conn = self.put("data/zeek/current/conn.log", browsing())
        self.assertEqual(chosen()[0], {"paths": [str(conn)]})
        os.utime(conn, (0, 0))
        self.assertEqual(chosen()[0], {"paths": [str(eve)]})
        self.assertFalse(self.config.exists())

    def test_it_proposes_the_sites_public_networks_and_not_the_servers(self):
        self.put(ZEEK, browsing())
        self.init()
        self.assertNotIn("network", self.written())
        self.put(ZEEK, browsing() + browsing("192.0.2") + browsing("203.0.113"))
        self.init("--force")
        home = self.written()["network"]["home"]
        self.assertIn("10.0.0.0/8", home)
        self.assertEqual([n for n in home if n.endswith("/24")], ["192.0.2.0/24", "203.0.113.0/24"])

    def test_it_replaces_no_ones_configuration_unasked_and_loses_nothing(self):
        self.put(ZEEK, browsing())
        before = f'Workers = 3 # mine\n[alerts]\nwebhooks = ["{HOOK}"]\n[gate]\nalpha = 0.1\n'
        self.put(self.config, before)
        self.assert_fails("--force", "init", "--root", self.folder, "--yes")
        self.assertNotIn("s3cret", self.init("--dry-run"))
        self.assertEqual(self.config.read_text(), before)
        self.assertIn(".toml.old", self.init("--force"))
        self.init("--force", "--home", "10.1.0.0/16")
        kept = self.written()
        self.assertEqual((kept["workers"], kept["gate"]["alpha"]), (3, 0.1))
        self.assertEqual(kept["alerts"]["webhooks"], [HOOK])
        copy = self.config.with_suffix(".toml.old")
        self.assertEqual((copy.read_text(), copy.stat().st_mode & 0o777), (before, 0o600))
        self.assertTrue(self.config.with_suffix(".toml.old.2").exists())

    def test_bad_input_is_named_and_nothing_is_written(self):
        log = self.put(ZEEK, browsing())
        for words, flags in {
            "did you mean 'zeek'": ("--follow", "opt/zek"),
            "is not an address or a network": ("--home", "10.0.0.0/33"),
            "must start with https://": ("--webhook", "hooks.example.com/x"),
            "named twice": ("--follow", log, "--follow", log),
            "for a sign in its name": ("--follow", self.put('home/a"\nUser=root/conn.log')),
        }.items():
            self.assert_fails(words, "init", "--yes", "--root", self.folder, *flags)
        self.assertFalse(self.config.parent.exists())

    def test_a_configuration_of_ones_own_has_its_state_beside_it(self):
        log = self.put('odd "name" ü/conn.log', browsing())
        self.run_program("init", "--yes", "--config", "trial/d.toml", "--follow", log.parent.name)
        settings = self.json("settings", "--config", "trial/d.toml")
        self.assertEqual(settings["follow.paths"], [str(log.parent)])
        self.assertEqual(settings["alerts.file"], f"{self.folder}/trial/alerts.json")
        self.assertEqual(settings["state_dir"], f"{self.folder}/trial/state")

    @needs_root
    def test_its_drop_in_lets_the_service_read_the_logs(self):
        self.install_unit()
        log = self.put(ZEEK, browsing())
        (self.folder / "opt/zeek/logs").chmod(0o750)
        shutil.chown(self.folder / "opt/zeek/logs", group="daemon")
        self.init()
        self.assertIn("\nSupplementaryGroups=daemon\n", self.drop_in.read_text())
        self.assertEqual(list(self.doctor("--root", self.folder)), ["daemon-down"])

        log = self.put("home/kim/my logs/conn.log", browsing())
        log.parents[1].chmod(0o700)
        self.init("--force", "--follow", log)
        self.assertIn(f'tmpfs\nBindReadOnlyPaths="-{log.parent}"\n', self.drop_in.read_text())
        self.assertNotIn("Groups", self.drop_in.read_text())
        self.assertEqual(list(self.doctor("--root", self.folder)), ["daemon-down"])

    def test_it_restarts_the_service(self):
        """With a script for systemctl, and a /run of its own."""
        self.enter_mount_namespace()
        for path in ("/run", "/etc/systemd", "/var/log"):
            self.mount_small_disk(path)
        self.install_unit(self.folder / "etc", "/run/systemd/system")
        self.put("bin/systemctl", f'#!/bin/sh\necho "$*" >> {self.folder}/calls\n').chmod(0o755)
        self.environment["PATH"] = str(self.folder / "bin")
        self.run_program("init", "--yes", "--follow", self.put(ZEEK, browsing()))
        calls = (self.folder / "calls").read_text()
        self.assertEqual(calls, "daemon-reload\nrestart driftgated.service\n")

    def test_on_a_terminal_it_asks(self):
        self.put(ZEEK, browsing())
        eve = self.put("var/log/suricata/eve.json")
        for last, status in (("n", 1), ("", 0)):
            ours, theirs = pty.openpty()
            os.write(ours, f"7\n2\n10.1.0.0/16, 10.2.0.0/16\n{HOOK}\n{last}\n".encode())
            command = [BIN / "driftgate", "init", "--root", self.folder]
            result = subprocess.run(command, stdin=theirs, stdout=theirs, timeout=TIMEOUT)
            os.close(ours)
            os.close(theirs)
            self.assertEqual((result.returncode, self.config.exists()), (status, status == 0))
        written = json.dumps(self.written())
        for expected in (str(eve), '["10.1.0.0/16", "10.2.0.0/16"]', HOOK):
            self.assertIn(expected, written)


if __name__ == "__main__":
    unittest.main()
