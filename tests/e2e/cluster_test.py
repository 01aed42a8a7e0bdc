"""The three-node cluster of deploy/fleet as it is, with its TLS and permissions."""

import json
import os
import shutil
import ssl
import unittest
from pathlib import Path

from fleet import FleetCase, NatsServer
from harness import free_ports, synthetic_rows, until

DEPLOY = Path(__file__).resolve().parents[2] / "deploy/fleet"
USERS = ("coordinator", "publisher", "edge-1", "edge-2", "edge-3")


class ClusterTest(FleetCase):
    def setUp(self):
        super().setUp()
        self.ca, key = self.certify("server")
        ports = free_ports(6)
        site = {
            "ROUTES": [f"nats://127.0.0.1:{port}" for port in ports[3:]],
            "CERTIFICATE": str(self.ca),
            "KEY": str(key),
            "CLUSTER_CA": str(self.ca),
        }
        for user in USERS:
            os.environ[user.upper().replace("-", "_") + "_PASSWORD"] = f"of-{user}"
            (self.folder / f"{user}.password").write_text(f"of-{user}\n")
        self.servers = {}
        for name, port, route in zip(("one", "two", "three"), ports, ports[3:]):
            folder = shutil.copytree(DEPLOY, self.folder / name)
            site |= {"NAME": name, "STORE": str(folder)}
            site |= {"CLIENT_ADDRESS": f"127.0.0.1:{port}", "CLUSTER_ADDRESS": f"127.0.0.1:{route}"}
            lines = [f"{key}: {json.dumps(value)}\n" for key, value in site.items()]
            (folder / "site.conf").write_text("".join(lines))
            self.servers[name] = NatsServer(folder, port, "--config", folder / "nats.conf")
            self.addCleanup(self.servers[name].kill)
        servers = ",".join(f"tls://localhost:{port}" for port in ports[:3])
        self.common = {"nats.servers": servers, "nats.ca": self.ca, "fleet.replicas": 3}

    def user(self, name):
        return {"nats.user": name, "nats.password_file": self.folder / f"{name}.password"}

    def sign_in(self, user):
        inbox = f"_INBOX.driftgate.{user.replace('edge', 'sensor.edge')}.test"
        tls = ssl.create_default_context(cafile=self.ca)
        credentials = {"user": user, "pass": f"of-{user}"}
        return self.client(self.servers["one"].port, inbox=inbox, tls=tls, **credentials)

    def test_killing_the_leading_server_loses_nothing_that_was_acknowledged(self):
        coordinator = self.start_coordinator(self.train(), self.user("coordinator"))
        sensors = [self.start_sensor(name, self.user(name)) for name in ("edge-1", "edge-2")]
        self.await_version(1, *sensors)
        rows = synthetic_rows(256 * 10, seed=2)
        sensors[0].send(rows)
        self.await_flows(len(rows))

        # These are then nowhere but in NATS.
        coordinator.stop()
        sensors[1].send(rows)
        until(lambda: self.report(sensors[1]).spool.windows == 0)
        info = self.sign_in("coordinator").request("$JS.API.STREAM.INFO.driftgate_windows")
        self.assertGreaterEqual(info["state"]["messages"], 10)
        coordinator.start()
        sensors[0].send(rows)
        self.servers[info["cluster"]["leader"]].kill()
        for sensor in sensors:
            sensor.send(rows)
        self.await_flows(5 * len(rows))
        self.assertEqual(coordinator.status().windows, 50)

        self.run_program("models", "import", self.train(synthetic_rows(3000, 7), "other.model"))
        self.run_program("promote")
        until(lambda: any(sensor.status().incumbent.version == 2 for sensor in sensors))

    def test_published_flows_are_shared_by_source_host_and_each_user_keeps_to_its_role(self):
        self.run_program("synth", "--out", "office.pcap", "--flows", 3000)
        rules = ("--label-rules", "office.rules.toml", "--features", "counters.v1+hosts")
        self.run_program("train", "office.pcap", *rules, "--out", "first.model")
        # They come before their coordinator, and still take its features.
        sensors = []
        for partition, name in enumerate(USERS[2:]):
            settings = {**self.user(name), "fleet.flow_partitions": partition}
            sensors.append(self.start_sensor(name, settings))
        self.start_coordinator(self.folder / "first.model", self.user("coordinator"))
        self.await_version(1, *sensors)

        publish = ("fleet", "publish", "office.pcap", "--partitions", 3)
        flows = self.json(*publish, *self.flags(self.user("publisher")))["flows"]
        # Another publisher leaves the partition to the server, and sends what `flows` prints.
        publisher = self.sign_in("publisher")
        lines = self.run_program("flows", "office.pcap").stdout.splitlines()[:300]
        for line in lines:
            host = json.loads(line)["src_ip"].replace(".", "-")
            publisher.request(f"driftgate.flows.from.{host}", line.encode())
        publisher.request("driftgate.flows.0", b'{"src_ip": "10.0.0.1"}\nnonsense')
        until(lambda: sum(sensor.status().flows for sensor in sensors) == flows + len(lines))
        until(lambda: sum(s.count for s in sensors[0].status().sources[0].skipped) == 2)
        for sensor in sensors:
            sensor.stop()
        self.await_flows(flows + len(lines))
        scored_by = {}
        for found in self.json("find", "--limit", 10_000)["flows"]:
            scored_by.setdefault(found["src_ip"], set()).add(found["flow_id"][:6])
        self.assertEqual({*map(frozenset, scored_by.values())}, {frozenset([n]) for n in USERS[2:]})

        for user, subject in (
            ("edge-1", "$KV.driftgate.deployment"),
            ("edge-1", "$KV.driftgate_lease.coordinator"),
            ("edge-1", "driftgate.windows.edge-2"),
            ("edge-1", "$JS.API.STREAM.PURGE.driftgate_windows"),
            ("edge-1", "$JS.API.CONSUMER.MSG.NEXT.driftgate_flows.partition-1"),
            ("publisher", "driftgate.windows.edge-1"),
        ):
            with self.assertRaisesRegex(PermissionError, "Permissions Violation"):
                self.sign_in(user).request(subject)
        other, _ = self.certify("other")
        for name, settings, cause in (
            ("impostor", self.user("edge-1"), "Permissions Violation"),
            ("stranger", {}, "Authorization Violation"),
            ("misled", {**self.user("edge-1"), "nats.ca": other}, "cannot connect"),
        ):
            sensor = self.start_sensor(name, settings)
            until(lambda: cause.lower() in sensor.status().fleet.problem.lower())


if __name__ == "__main__":
    unittest.main()
