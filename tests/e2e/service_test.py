"""What an operations team meets: alerts and events, metrics, reload, retention and backups."""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path
from unittest import mock

from driftgate.v1 import flow_pb2, flow_service_pb2
from harness import Case, Inbox, synthetic_rows, until

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"


def scan(source, ports, source_id="flow"):
    """Flows that the first model takes for attacks."""
    flows = [
        flow_pb2.Flow(
            src_ip=source,
            src_port=40000,
            dest_ip="198.51.100.1",
            dest_port=port,
            proto=6,
            source_id=source_id,
            numbers=[6, 0, 0],
        )
        for port in range(1, ports + 1)
    ]
    schema = flow_pb2.FeatureSchema(numbers=list("abc"))
    return flow_service_pb2.ScoreFlowsRequest(schema=schema, flows=flows)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class ServiceCase(Case):
    def serve(self, **settings):
        self.configure(**settings)
        self.daemon = self.start("--model", self.train(), "--config", self.config, policy=None)

    def configure(self, **settings):
        self.config = self.folder / "driftgate.toml"
        self.config.write_text(
            "".join(f"{key.replace('_', '.', 1)} = '{value}'\n" for key, value in settings.items())
        )

    def score(self, *batches):
        return list(self.daemon.flows.ScoreFlows(iter(batches)))

    def output(self, name):
        return next(output for output in self.daemon.status().outputs if output.name == name)


class OutputTest(ServiceCase):
    def test_a_scan_is_one_alert_in_the_file_and_in_syslog(self):
        syslog = Inbox(self.folder / "syslog")
        self.addCleanup(syslog.close)
        file = self.folder / "alerts.json"
        self.serve(alerts_file=file, alerts_syslog=syslog.path)
        source_id = 'C1"}\n{"event_type":"forged'
        self.score(scan("192.0.2.7", 500, source_id))
        self.daemon.stop()

        [alert] = lines(file)
        self.assertEqual(
            json.loads(syslog.wait_for().removeprefix("<28>driftgate-alerts: ")), alert
        )
        self.assertEqual((alert["event_type"], alert["proto"]), ("alert", "TCP"))
        self.assertEqual(alert["src_ip"], "192.0.2.7")
        self.assertRegex(alert["timestamp"], r"^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}\+0000$")
        self.assertRegex(alert["community_id"], r"^1:.{27}=$")
        own = alert["driftgate"]
        self.assertEqual((own["count"], own["dest_hosts"], own["dest_ports"]), (500, 1, 256))
        self.assertEqual((own["source_id"], own["model_version"]), (source_id, 1))
        self.assertEqual(own["features"][0]["name"], "a")

        self.daemon.start()
        self.run_program("labels", "submit", "-", stdin=f"flow_id,label\n{own['flow_id']},benign\n")
        [stored] = self.json("alerts", "groups")["alerts"]
        self.assertEqual((stored["id"], stored["label"]), (own["alert_id"], "benign"))

    def test_a_suppression_outlives_a_restart_and_changes_no_verdict(self):
        file = self.folder / "alerts.json"
        self.serve(alerts_file=file)
        self.assert_fails("every alert", "suppressions", "add")
        self.assert_fails("not an address", "suppressions", "add", "--src", "scanner")
        self.assert_fails("up to a year", "suppressions", "add", "--for", "400d", status=2)
        for network in ("192.0.2.0/25", "192.0.2.128/25"):
            self.run_program("suppressions", "add", "--src", network, "--for", "7D")
        self.run_program("suppressions", "end", 2)
        self.daemon.kill()
        self.daemon.start()
        self.assertEqual([s["id"] for s in self.json("suppressions")["suppressions"]], [1])
        replies = self.score(scan("192.0.2.7", 5), scan("192.0.2.200", 5))
        self.assertTrue(all(verdict.alert for reply in replies for verdict in reply.verdicts))
        self.daemon.stop()
        self.assertEqual([alert["src_ip"] for alert in lines(file)], ["192.0.2.200"])

    def test_events_have_a_file_of_their_own_which_follows_rotation(self):
        file = self.folder / "events.json"
        self.serve(events_file=file, alerts_file=self.folder / "alerts.json")
        self.run_program("freeze")
        until(lambda: self.output("events.file").written == 3)
        rotated = file.rename(self.folder / "events.json.1")
        self.run_program("unfreeze", "--author", "ana")
        self.daemon.stop()
        self.assertEqual([line["driftgate"]["sequence"] for line in lines(rotated)], [1, 2, 3])
        self.assertEqual([line["driftgate"]["actor"]["name"] for line in lines(file)], ["ana"])
        self.assertEqual(lines(self.folder / "alerts.json"), [])

    def test_a_stuck_output_stalls_nothing_and_catches_up(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
            self.serve(alerts_file=pipe, alerts_group_seconds=1)
            self.score(*(scan(f"10.0.{n // 250}.{n % 250}", 1) for n in range(500)))
            until(lambda: "is not being read" in self.output("alerts.file").problem)
            self.assertEqual(len(self.score(scan("10.9.9.9", 9))[0].verdicts), 9)
            os.set_blocking(reader.fileno(), True)
            sources = {json.loads(reader.readline())["src_ip"] for _ in range(501)}
        self.assertEqual(len(sources), 501)


class UpkeepTest(ServiceCase):
    def test_promtool_accepts_the_metrics_which_hold_all_that_the_rules_and_dashboard_use(self):
        log = self.folder / 'a "quoted\\" name'
        self.serve(events_file=self.folder / "events.json", follow_paths=log)
        batch = scan("192.0.2.7", 256)
        for flow in batch.flows:
            flow.end.GetCurrentTime()
        self.daemon.send(synthetic_rows(4096, seed=2))
        self.daemon.submit(self.daemon.pending())
        self.score(batch)
        with self.assertRaisesRegex(Exception, "INVALID_ARGUMENT"):
            self.score(flow_service_pb2.ScoreFlowsRequest(flows=batch.flows))
        text = self.run_program("metrics").stdout
        checked = subprocess.run(
            ["promtool", "check", "metrics"], input=text, capture_output=True, text=True
        )
        self.assertEqual(checked.returncode, 0, checked.stdout + checked.stderr)
        self.assertIn("driftgate_flows_total 4352\n", text)
        self.assertIn('source="",reason="refused_batch"} 256\n', text)
        used = "".join(
            (DEPLOY / name).read_text()
            for name in ("prometheus/driftgate_rules.yml", "grafana/driftgate.json")
        )
        exposed = set(re.findall(r"^driftgate_\w+", text, re.M))
        self.assertEqual(set(re.findall(r"driftgate_(?!fleet_|sensor_)\w+", used)) - exposed, set())

    def test_a_reload_applies_what_it_can_and_names_the_rest(self):
        self.serve(policy="point")
        file = self.folder / "events.json"
        self.configure(policy="strict", events_file=file, window_flows=512, labels_per_day=40)
        self.daemon.reload()
        status = self.daemon.status()
        self.assertEqual((status.policy, list(status.needs_restart)), ("strict", ["window.flows"]))
        self.assertIn("these need a restart: window.flows", self.daemon.log.read_text())
        self.daemon.send(synthetic_rows(1024, seed=2, new_attack=True))
        self.assertEqual(len(self.daemon.pending()), 40)
        until(lambda: self.output("events.file").written)

        self.configure(policy="never", labels_per_dey=1)
        self.daemon.reload()
        self.assertEqual(self.daemon.status().policy, "strict")
        self.assertIn("did you mean 'labels.per_day'", self.daemon.log.read_text())

    def test_systemd_gets_a_status_line_and_the_watchdog_is_fed(self):
        with mock.patch.dict(os.environ, WATCHDOG_USEC="120000000"):
            self.serve()
        self.assertIn("Serving model 1; waiting for", self.daemon.notices.wait_for("STATUS="))
        self.assertEqual(self.daemon.notices.wait_for("WATCHDOG"), "WATCHDOG=1")

    def test_the_journal_and_only_the_journal_gets_each_lines_priority(self):
        (self.folder / "log").touch()
        log = (self.folder / "log").stat()
        with mock.patch.dict(os.environ, JOURNAL_STREAM=f"{log.st_dev}:{log.st_ino}"):
            self.serve()
        self.configure(labels_per_dey=1)
        self.daemon.reload()
        self.assertRegex(self.daemon.log.read_text(), r"(?s)^<6>info: .*\n<3>error: not reloaded")
        self.daemon.stop()
        self.configure()
        with mock.patch.dict(os.environ, JOURNAL_STREAM="1:1"):
            self.daemon.start()
        self.assertRegex(self.daemon.log.read_text().splitlines()[-1], r"^\d{4}-.*Z info: ")

    def test_old_models_go_unless_a_rollback_can_reach_them(self):
        self.serve(retention_models=1)
        other = self.train(synthetic_rows(600, seed=9), "other.model")
        for action in ("promote", "reject", "reject"):
            self.run_program("models", "import", other if action == "promote" else "first.model")
            self.run_program(action)
        until(lambda: [m["version"] for m in self.json("models")["models"]] == [4, 2, 1])
        self.assertEqual(self.json("rollback")["incumbent_version"], 1)

    def test_a_backup_of_a_running_daemon_restores_all_that_it_had(self):
        self.serve(policy="point")
        self.daemon.send(synthetic_rows(1024, seed=2, new_attack=True))
        self.daemon.submit(self.daemon.pending()[:20])
        self.run_program("tokens", "create", "soar", "--role", "analyst")
        before, pending = self.daemon.status(), self.daemon.pending()
        self.run_program("backup", "backup")
        self.assertEqual((self.folder / "backup").stat().st_mode & 0o777, 0o600)
        self.daemon.submit(pending[:20])

        restore = ("restore", "backup", "--state-dir", self.daemon.state)
        self.assert_fails("in use by process", *restore)
        self.daemon.kill()
        self.assert_fails("never replaced", *restore)
        self.daemon.state.rename(self.folder / "old")
        whole = (self.folder / "backup").read_bytes()
        for damaged in (b"", b"notes\n" * 999, whole[: len(whole) // 2]):
            (self.folder / "damaged").write_bytes(damaged)
            self.assert_fails("cannot be restored", "restore", "damaged", *restore[2:])
            self.assertEqual(list(self.daemon.state.glob("state.db*")), [])
        self.assertEqual(self.json(*restore), {"incumbent_version": 1, "labels": 20})

        self.daemon.start()
        after = self.daemon.status()
        self.assertEqual((after.incumbent, after.proposal), (before.incumbent, before.proposal))
        self.assertEqual(self.daemon.pending(), pending)
        self.assertEqual(self.json("tokens")["tokens"][0]["name"], "soar")


if __name__ == "__main__":
    unittest.main()
