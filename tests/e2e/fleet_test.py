"""Sensors and a coordinator around one real NATS server."""

import base64
import json
import re
import shutil
import subprocess
import unittest
from pathlib import Path

import grpc
from driftgate.internal import fleet_pb2
from driftgate.v1 import flow_pb2, model_service_pb2, proposal_pb2, status_pb2
from fleet import FleetCase, wide_rows
from harness import batch_of, synthetic_rows, until

RULES = Path(__file__).resolve().parents[2] / "deploy/prometheus/driftgate_rules.yml"
UNIT = RULES.parents[1] / "systemd/driftgated.service.in"
FIXTURES = Path(__file__).parent / "fixtures"
ORDER = "$KV.driftgate.deployment"


class Adapting(FleetCase):
    def round(self, sensors, new_attack):
        """One window from each. Their traffic differs in `c`, which the first model never saw."""
        for offset, sensor in enumerate(sensors):
            self.sent += 256
            rows = synthetic_rows(256, self.sent, new_attack)
            sensor.send([{**row, "c": row["c"] + offset} for row in rows])
        self.await_flows(self.sent)

    def test_three_sensors_go_through_drift_labels_probe_and_commit(self):
        self.start_nats()
        config = self.folder / "coordinator.toml"
        config.write_text('[fleet]\ncanaries = ["b"]\ncanary_seconds = 3600\n')
        coordinator, self.sent = self.start_coordinator(self.train(), {}, "--config", config), 0
        sensors = a, b, c = [self.start_sensor(name) for name in "abc"]
        self.await_version(1, *sensors)
        for _ in range(14):
            self.round(sensors, new_attack=False)
        self.assertEqual(self.json("proposals")["proposals"], [])
        self.assertTrue(all(sensor.HasField("drift") for sensor in self.seen().values()))

        labelled = set()
        while (status := coordinator.status()).incumbent.version == 1:
            self.round(sensors, new_attack=True)
            if status.state == status_pb2.DAEMON_STATE_COLLECTING:
                labelled |= {request.flow_id[0] for request in coordinator.pending()}
                coordinator.submit(coordinator.pending())
            elif status.state != status_pb2.DAEMON_STATE_MONITORING:
                coordinator.await_probe(status.proposal.id)
                reply = coordinator.answer_probe()
        self.assertEqual(reply.decision.ruling, proposal_pb2.RULING_COMMIT)
        self.assertEqual(labelled, set("abc"))
        self.assertEqual(self.json("proposals", 1)["trigger"], "drift")

        # The rollout outlasts the coordinator.
        self.await_version(2, b)
        coordinator.kill()
        coordinator.start()
        until(lambda: coordinator.status().fleet.rollout.version == 2)
        self.assertEqual([sensor.status().incumbent.version for sensor in sensors], [1, 2, 1])
        self.assertIn("b (canary)", self.run_program("status").stdout)
        config.write_text('[fleet]\ncanaries = ["b"]\ncanary_seconds = 1\n')
        coordinator.reload()
        self.await_version(2, *sensors)
        rows = synthetic_rows(256, 1, new_attack=True)
        for sensor in (a, c):
            right = [v.alert == (r["Label"] == "ATTACK") for v, r in zip(sensor.send(rows), rows)]
            self.assertGreater(sum(right), 220)

        late = self.start_sensor("late")
        self.assertEqual(late.send(rows)[0].model_version, 2)
        config.write_text('[fleet]\ncanaries = ["b"]\ncanary_seconds = 3600\n')
        coordinator.reload()
        self.run_program("rollback")
        self.await_version(1, late, *sensors)
        events = self.json("watch", "--once")["events"]
        self.assertEqual(
            [event["message"] for event in events if event["kind"] == "fleet"],
            [
                "model 1 goes to all sensors",
                "model 2 goes first to 'b'",
                "model 2 goes to all sensors",
                "model 1 goes to all sensors",
            ],
        )

    def test_a_fleet_with_no_model_learns_one_and_shadows_its_challenger(self):
        self.start_nats()
        self.start_coordinator(None, policy=None)
        sensors, self.sent = [self.start_sensor(name) for name in "ab"], 0
        while not self.coordinator.status().incumbent.version:
            self.round(sensors, new_attack=False)
        self.await_version(1, *sensors)
        while not all(self.report(sensor).shadow_versions for sensor in sensors):
            self.round(sensors, new_attack=False)
            if self.coordinator.status().state != status_pb2.DAEMON_STATE_PROBING:
                self.coordinator.submit(self.coordinator.pending())
        before = self.coordinator.status().proposal.probe.contested.compared
        self.round(sensors, new_attack=False)
        self.assertEqual(self.coordinator.status().proposal.probe.contested.compared, before + 512)

    def test_the_trial_ends_with_every_sensor_on_the_newest_model(self):
        trial = self.json("fleet", "trial", "--sensors", 2)
        versions = [sensor["report"]["model_version"] for sensor in trial["fleet"]["sensors"]]
        self.assertEqual(versions, [versions[0]] * 2)
        self.assertGreater(versions[0], 1)
        self.assertGreater(trial["balanced_accuracy"], trial["never_adapt"]["balanced_accuracy"])


class Outages(FleetCase):
    def test_each_window_is_counted_once_or_as_lost(self):
        self.start_nats()
        coordinator = self.start_coordinator(self.train(), {"fleet.stream_megabytes": 1})
        sensor = self.start_sensor("edge", {"fleet.spool_megabytes": 1})
        self.await_version(1, sensor)
        rows = synthetic_rows(256 * 20, seed=2)

        sensor.send(rows)
        coordinator.kill()
        sensor.send(rows)
        coordinator.start()
        self.await_flows(2 * len(rows))

        self.nats.kill()
        sensor.send(rows)
        sensor.kill()
        sensor.start()
        self.assertEqual(sensor.send(rows)[0].model_version, 1)
        until(lambda: "cannot connect" in sensor.status().fleet.problem)
        self.assertEqual(self.report(sensor).spool.windows, 40)
        sent = 4 * len(rows)
        while not self.report(sensor).spool.lost_windows:
            sent += len(sensor.send(rows))
        spool = self.report(sensor).spool
        self.assertLessEqual(spool.bytes, 1 << 20)

        # With nobody to read it the stream fills, and the rest waits in the spool.
        coordinator.kill()
        self.nats.start()
        until(lambda: self.report(sensor).spool.windows < spool.windows / 2)
        while "maximum bytes" not in sensor.status().fleet.problem:
            if self.report(sensor).spool.windows < 20:
                sent += len(sensor.send(rows))
        coordinator.start()
        lost = self.report(sensor).spool.lost_flows
        self.await_flows(sent - lost)
        self.assertEqual(coordinator.status().windows, (sent - lost) // 256)
        until(lambda: self.seen()["edge"].report.spool.lost_windows == lost // 256)

    def test_what_nats_loses_and_what_a_renamed_sensor_drops_are_counted(self):
        self.start_nats()
        coordinator = self.start_coordinator(self.train())
        sensor = self.start_sensor("edge")
        self.await_version(1, sensor)
        coordinator.stop()
        rows = synthetic_rows(512, seed=2)
        sensor.send(rows)
        until(lambda: self.report(sensor).spool.windows == 0)
        self.nats.kill()
        shutil.rmtree(self.folder / "nats/jetstream")
        self.nats.start()
        coordinator.start()
        sensor.send(rows)
        self.await_flows(512)
        self.assertEqual(self.seen()["edge"].received.missing_flows, 512)

        self.nats.kill()
        sensor.send(rows)
        sensor.stop()
        sensor.arguments += ("--set", "fleet.sensor=renamed")
        sensor.start()
        spool = self.report(sensor).spool
        self.assertEqual((spool.windows, spool.lost_flows), (0, 512))

    def test_a_message_that_comes_again_or_is_damaged_changes_nothing(self):
        self.start_nats()
        coordinator = self.start_coordinator(self.train())
        sensor = self.start_sensor("edge", {"alerts.group_seconds": 1})
        self.await_version(1, sensor)
        client = self.client()
        streams = ("driftgate_windows", "driftgate_alerts")
        for stream in streams:
            until(lambda: "error" not in client.request(f"$JS.API.STREAM.INFO.{stream}"))
        coordinator.stop()
        sensor.send(synthetic_rows(256, seed=2))
        sensor.stop()
        copies = [
            client.request(f"$JS.API.STREAM.MSG.GET.{stream}", b'{"seq": 1}')["message"]
            for stream in streams
        ]
        for copy in copies:
            data = base64.b64decode(copy["data"])
            client.request(copy["subject"], data)
            client.request(copy["subject"], data[:-9] + bytes(9))
            client.request(copy["subject"].replace("edge", "other"), data)
        coordinator.start()
        until(lambda: sum(sensor.received.refused for sensor in self.seen().values()) == 4)
        edge, other = self.seen()["edge"].received, self.seen()["other"].received
        self.assertEqual((edge.windows, edge.flows, edge.alerts, edge.refused), (1, 256, 1, 2))
        self.assertIn("is not this sensor's", other.refusal)
        self.assertEqual(coordinator.status().flows, 256)
        (alert,) = self.json("alerts", "groups")["alerts"]
        self.assertEqual((alert["sensor"], alert["flows"]), ("edge", coordinator.status().alerts))
        table = self.run_program("alerts", "groups").stdout
        self.assertRegex(table, r"^Start +Sensor .*\n.*  edge  ")

    def test_what_format_2_stored_and_spooled_still_opens(self):
        for fixture, folder in (("format-2.db", "state"), ("format-2-sensor.db", "edge/state")):
            (self.folder / folder).mkdir(parents=True)
            shutil.copy(FIXTURES / fixture, self.folder / folder / "state.db")
        self.start_nats()
        sensor = self.start_sensor("edge")
        self.assertEqual(sensor.status().incumbent.version, 1)
        self.assertEqual(self.report(sensor).spool.windows, 2)
        coordinator = self.start_coordinator(None, {"retention.max_days": 3650})
        self.await_flows(768)
        until(lambda: len(self.json("alerts", "groups")["alerts"]) == 2)
        self.assertEqual(
            (coordinator.status().labels, self.seen()["edge"].received.windows), (5, 12)
        )
        self.assertTrue(self.json("status")["monitor"]["last_reading"])
        self.assertEqual([token["name"] for token in self.json("tokens")["tokens"]], ["ana"])


class Guards(FleetCase):
    def stored(self, client, subject):
        request = json.dumps({"last_by_subj": subject}).encode()
        reply = client.request("$JS.API.STREAM.MSG.GET.KV_driftgate", request)
        return base64.b64decode(reply["message"]["data"])

    def test_a_forged_damaged_or_old_deployment_is_refused_and_reported(self):
        self.start_nats()
        coordinator = self.start_coordinator(self.train(), {"fleet.canary_seconds": 0})
        sensor = self.start_sensor("edge")
        self.await_version(1, sensor)
        client = self.client()
        old = self.stored(client, ORDER)
        other = self.train(synthetic_rows(3000, seed=7), "other.model")
        self.run_program("models", "import", other)
        self.run_program("promote")
        self.await_version(2, sensor)
        coordinator.stop()

        current = self.stored(client, ORDER)
        forged = fleet_pb2.SignedOrder.FromString(current)
        order = fleet_pb2.Order.FromString(forged.order)
        part = f"$KV.driftgate.bundle.{order.bundles[0].sha256.hex()}.0"
        order.revision += 1
        forged.order = order.SerializeToString()
        for data, cause in (
            (old, "it is older"),
            (forged.SerializeToString(), "signature does not match"),
            (current[:100], "it is damaged"),
        ):
            client.request(ORDER, data)
            until(lambda: cause in self.report(sensor).refusal)
            self.assertEqual(sensor.status().incumbent.version, 2)

        client.request(ORDER, current)
        client.request(part, (self.folder / "first.model").read_bytes())
        late = self.start_sensor("late")
        until(lambda: "model 2: its bundle is not the one" in self.report(late).refusal)
        self.assertEqual(late.status().state, status_pb2.DAEMON_STATE_NO_MODEL)
        coordinator.start()
        self.await_version(2, late)

        self.run_program("fleet", "keygen", "--out", "other.key")
        self.start_sensor("wary", {"fleet.trusted_keys": self.folder / "other.key.pub"})
        until(lambda: "wary refused the deployment" in self.run_program("status").stdout)
        self.assertIn("not in fleet.trusted_keys", self.run_program("watch", "--once").stdout)
        text = self.run_program("metrics").stdout
        self.assertIn('driftgate_sensor_refusing{sensor="wary"} 1\n', text)
        subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
        for name in re.findall(r"driftgate_(?:sensor|fleet)_\w+", RULES.read_text()):
            self.assertRegex(text, rf"\n{name}\b")

    def test_a_second_coordinator_is_refused_until_the_first_has_stopped(self):
        self.start_nats()
        coordinator = self.start_coordinator(self.train())
        second = ["--state-dir", "second", "--model", "first.model", *self.coordinator_flags()]
        self.assert_fails("has a coordinator already", *second, status=3, program="driftgated")
        self.assertIn("\nRestartPreventExitStatus=3\n", UNIT.read_text())
        self.await_version(1, self.start_sensor("edge"))
        coordinator.stop()
        empty = ["--state-dir", "empty", *self.coordinator_flags()]
        self.assert_fails("serves model 1, and this state", *empty, status=3, program="driftgated")
        coordinator.state = self.folder / "second"
        coordinator.address = f"unix:{coordinator.state}/api.sock"
        coordinator.start()

        # One that finds another in its place does not come back when that has gone.
        client = self.client()
        client.request("$KV.driftgate_lease.coordinator", b"elsewhere:/state\n1")
        freeze = model_service_pb2.FreezeRequest()
        until(lambda: "taken the fleet over" in coordinator.status().fleet.problem)
        client.request("$JS.API.STREAM.PURGE.KV_driftgate_lease")
        with self.assertRaisesRegex(grpc.RpcError, "standing by"):
            until(lambda: not coordinator.models.Freeze(freeze))

    def test_a_coordinator_that_stands_by_does_not_take_over_when_the_other_restarts(self):
        self.start_nats()
        client = self.client()
        self.start_coordinator(self.train()).stop()
        client.request("$KV.driftgate_lease.coordinator", b"elsewhere:/state\n1")
        self.nats.kill()
        self.coordinator.start()
        self.nats.start()
        until(lambda: "a coordinator already" in self.coordinator.status().fleet.problem)
        client = self.client()
        client.request("$JS.API.STREAM.PURGE.KV_driftgate_lease")
        # A try for the lease comes at least every 4 seconds; the watcher would hear it win.
        watcher = self.client(inbox="$KV.driftgate_lease.>")
        watcher.socket.settimeout(5)
        self.assertRaises(TimeoutError, lambda: any(b"MSG" in line for line in watcher.lines))
        state = client.request("$JS.API.STREAM.INFO.KV_driftgate_lease")["state"]
        self.assertEqual(state["messages"], 0)

    def test_a_new_order_outranks_one_from_a_faster_clock(self):
        self.start_nats()
        coordinator = self.start_coordinator(self.train())
        sensor = self.start_sensor("edge")
        self.await_version(1, sensor)
        coordinator.stop()
        client = self.client()
        envelope = fleet_pb2.SignedOrder.FromString(self.stored(client, ORDER))
        order = fleet_pb2.Order.FromString(envelope.order)
        order.revision += 86_400_000_000
        envelope.order = order.SerializeToString()
        (self.folder / "text").write_bytes(b"driftgate order 1\n" + envelope.order)
        sign = "openssl pkeyutl -sign -rawin -inkey fleet.key -in text".split()
        envelope.signature.value = subprocess.check_output(sign, cwd=self.folder)
        client.request(ORDER, envelope.SerializeToString())
        coordinator.start()
        self.run_program("models", "import", self.train(synthetic_rows(3000, 7), "other.model"))
        self.run_program("promote")
        self.await_version(2, sensor)

    def test_a_sensor_of_other_features_refuses_and_is_refused_until_it_restarts(self):
        self.start_nats()
        coordinator = self.start_coordinator(self.train())
        coordinator.stop()
        self.nats.kill()
        sensor = self.start_sensor("edge")
        sensor.send(wide_rows(256, seed=2))
        self.nats.start()
        coordinator.start()
        until(lambda: "restart the sensor" in self.report(sensor).refusal)
        until(lambda: "edge" in self.seen() and self.seen()["edge"].received.refused == 1)
        self.assertEqual(coordinator.status().flows, 0)
        sensor.stop()
        sensor.start()
        self.assertEqual(sensor.send(synthetic_rows(1, seed=2))[0].model_version, 1)

    def test_each_role_keeps_to_its_own_work(self):
        self.start_nats()
        coordinator = self.start_coordinator(self.train())
        alerts = self.folder / "alerts.json"
        sensor = self.start_sensor("edge", {"alerts.file": alerts})
        with self.assertRaisesRegex(grpc.RpcError, "send flows to one of its sensors"):
            coordinator.send(synthetic_rows(1, seed=1))
        with self.assertRaisesRegex(grpc.RpcError, "call Freeze on its coordinator"):
            sensor.models.Freeze(model_service_pb2.FreezeRequest())

        # Suppressions come with the deployment, and a sensor's labels count for nothing.
        self.await_version(1, sensor)
        self.run_program("suppressions", "add", "--src", "10.0.0.9")
        self.run_program("retrain")
        batch = batch_of([{"a": 6, "b": 0, "c": 0}] * 256)
        for flow in batch.flows:
            flow.src_ip, flow.label = "10.0.0.9", flow_pb2.LABEL_BENIGN
        metrics = ("metrics", "--server", sensor.address)
        while "suppressed_flows_total 0" in self.run_program(*metrics).stdout:
            list(sensor.flows.ScoreFlows(iter([batch])))
        until(coordinator.pending)
        self.assertEqual(coordinator.status().labels, 0)

    def test_settings_that_cannot_work_are_named(self):
        self.common = {}
        sensor = {"role": "sensor", "fleet.sensor": "edge", "fleet.trusted_keys": "fleet.key.pub"}
        for cause, settings in {
            "fleet.sensor: 'a.>' is no name": {**sensor, "fleet.sensor": "a.>"},
            "not an Ed25519 public key": {**sensor, "fleet.trusted_keys": "fleet.key"},
            "gets its models from the coordinator": {**sensor, "model": "first.model"},
            "'64' is not a number from 0 to 63": {**sensor, "fleet.flow_partitions": "0,64"},
            "holds a secret": {**sensor, "nats.servers": "nats://me:secret@127.0.0.1"},
            "nats.ca": {**sensor, "nats.ca": "fleet.key"},
            "fleet.signing_key: a coordinator needs one": {"role": "coordinator"},
            "scores no flows": {"role": "coordinator", "follow.paths": "."},
        }.items():
            self.assert_fails(cause, "--check-config", *self.flags(settings), program="driftgated")
        self.assert_fails("never overwritten", "fleet", "keygen", "--out", "fleet.key")
        self.assertEqual((self.folder / "fleet.key").stat().st_mode & 0o777, 0o600)

    def test_bundles_and_windows_larger_than_a_message_arrive(self):
        self.start_nats()
        model = self.train(wide_rows(3000, seed=1))
        self.assertGreater(model.stat().st_size, 2 << 20)
        self.start_coordinator(model)
        sensor = self.start_sensor("edge", {"window.flows": 2048})
        self.await_version(1, sensor)
        self.assertEqual(
            sensor.status().incumbent.checksum, self.coordinator.status().incumbent.checksum
        )
        sensor.send(wide_rows(2048, seed=2))
        self.await_flows(2048)


if __name__ == "__main__":
    unittest.main()
