"""What lies between a daemon and a real NATS server: TLS, credentials, and a slow link."""

import os
import queue
import socket
import threading
import time
import unittest
from contextlib import suppress
from unittest import mock

from fleet import FleetCase, wide_rows
from harness import until
from nats_accounts import Identity, Operator


class Link:
    """Relays a loopback port. Its connections share the rate, as those of one line do."""

    def __init__(self, port, bytes_per_second=1e9, round_trip=0.0, mute_after=None):
        self.port, self.rate, self.delay = port, bytes_per_second, round_trip / 2
        # How many reads of each connection are passed on to the client.
        self.mute_after = mute_after
        self.sent = bytearray()
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = "127.0.0.1:%d" % self.listener.getsockname()[1]
        self.lines = threading.Lock(), threading.Lock()
        self.sockets = [self.listener]
        self.spawn(self.accept)

    def spawn(self, work, *arguments):
        def run():
            with suppress(OSError):
                work(*arguments)

        threading.Thread(target=run, daemon=True).start()

    def accept(self):
        while True:
            near = self.listener.accept()[0]
            far = socket.create_connection(("127.0.0.1", self.port))
            self.sockets += near, far
            self.spawn(self.carry, near, far, self.lines[0], self.sent, None)
            self.spawn(self.carry, far, near, self.lines[1], bytearray(), self.mute_after)

    def carry(self, source, target, line, record, reads):
        under_way = queue.Queue()
        self.spawn(self.deliver, under_way, target)
        while reads != 0:
            data = source.recv(4096)
            record += data
            with line:
                time.sleep(len(data) / self.rate)
            under_way.put((time.monotonic() + self.delay, data))
            reads = 0 if not data else reads and reads - 1

    def deliver(self, under_way, target):
        while (item := under_way.get())[1]:
            time.sleep(max(0, item[0] - time.monotonic()))
            target.sendall(item[1])
        target.shutdown(socket.SHUT_WR)

    def close(self):
        for each in self.sockets:
            each.close()


class LinkCase(FleetCase):
    def link(self, **options):
        link = Link(self.nats.port, **options)
        self.addCleanup(link.close)
        return link

    def start_tls_nats(self, more="", **names):
        certificate, key = self.certify("server", **names)
        self.start_nats(f'tls {{ cert_file: "{certificate}", key_file: "{key}" {more} }}')
        self.common = {"nats.servers": f"tls://localhost:{self.nats.port}"}
        return certificate

    def first_problem(self, name, settings):
        sensor = self.start_sensor(name, settings)
        return until(lambda: sensor.status().fleet.problem).lower()

    def assert_connects(self, name, settings):
        self.assertIn("has the coordinator been started?", self.first_problem(name, settings))


class Secrets(LinkCase):
    def test_a_tls_address_never_gets_the_password_in_clear(self):
        self.start_nats()
        link = self.link()
        (self.folder / "password").write_text("open sesame")
        user = {"nats.user": "edge", "nats.password_file": self.folder / "password"}
        for scheme in ("tls", "TLS"):
            user["nats.servers"] = f"{scheme}://{link.address}"
            problem = self.first_problem(scheme, user)
            self.assertNotIn(b"sesame", link.sent)
            self.assertIn("need a server with tls", problem)
        other = self.coordinator_flags({"nats.servers": f"wss://{link.address}"})
        self.assert_fails("neither tls:// nor", "--check-config", *other, program="driftgated")

    def test_a_password_may_hold_quotes_and_backslashes(self):
        password = r'say "open\sesame"'
        self.start_nats(f"authorization {{ user: edge, password: '{password}' }}")
        (self.folder / "password").write_text(password + "\r\n")
        user = {"nats.user": "edge", "nats.password_file": self.folder / "password"}
        self.assert_connects("edge", user)

    def test_the_systems_authorities_count_only_without_nats_ca(self):
        certificate = self.start_tls_nats()
        self.assertIn("self-signed", self.first_problem("unknown", {}))
        with mock.patch.dict(os.environ, SSL_CERT_FILE=str(certificate)):
            self.assert_connects("public", {})
            other = {"nats.ca": self.certify("other")[0]}
            self.assertIn("self-signed", self.first_problem("pinned", other))

    def test_a_certificate_for_another_name_is_refused(self):
        ca = self.start_tls_nats(names="DNS:nats.example.net")
        for host in ("localhost", "127.0.0.1"):
            settings = {"nats.ca": ca, "nats.servers": f"tls://{host}:{self.nats.port}"}
            self.assertIn("mismatch", self.first_problem(host.replace(".", "-"), settings))

    def test_a_client_certificate_lets_a_daemon_in(self):
        known, unknown = (
            dict(zip(("nats.certificate", "nats.key"), self.certify(name)))
            for name in ("known", "unknown")
        )
        ca = self.start_tls_nats(f', verify: true, ca_file: "{known["nats.certificate"]}"')
        self.common["nats.ca"] = ca
        self.assertIn("cannot connect", self.first_problem("bare", {}))
        self.assertIn("cannot connect", self.first_problem("stranger", unknown))
        self.start_coordinator(self.train(), known)
        self.await_version(1, self.start_sensor("edge", known))
        mixed = self.coordinator_flags({**known, "nats.key": unknown["nats.key"]})
        self.assert_fails("nats.certificate", "--check-config", *mixed, program="driftgated")

    def test_a_credentials_file_lets_a_daemon_in(self):
        operator = Operator(self.folder)
        self.start_nats(operator.configuration)
        stranger = operator.credentials("stranger", Identity(self.folder, "account"))
        problem = self.first_problem("stranger", {"nats.credentials": stranger})
        self.assertIn("authorization violation", problem)
        self.start_coordinator(self.train(), {"nats.credentials": operator.credentials("hq")})
        # As it comes back from an editor on Windows.
        own = operator.credentials("edge")
        own.write_text(own.read_text(), newline="\r\n")
        self.await_version(1, self.start_sensor("edge", {"nats.credentials": own}))


class SlowLinks(LinkCase):
    def test_a_stalled_handshake_holds_up_neither_the_start_nor_the_stop(self):
        ca = self.start_tls_nats()
        link = self.link(mute_after=1)
        sensor = self.start_sensor("edge", {"nats.ca": ca, "nats.servers": f"tls://{link.address}"})
        until(lambda: "handshake timed out" in sensor.status().fleet.problem)
        sensor.stop()

    def test_a_model_goes_down_and_findings_come_up_at_100_kB_a_second_and_200_ms(self):
        self.start_nats()
        model = self.train(wide_rows(700, seed=1))
        self.assertGreater(model.stat().st_size, 512 << 10)
        coordinator = self.start_coordinator(model)
        until(lambda: "goes to all" in coordinator.log.read_text())
        link = self.link(bytes_per_second=100_000, round_trip=0.2)
        settings = {"nats.servers": link.address, "window.flows": 640, "alerts.group_seconds": 1}
        sensor = self.start_sensor("edge", settings)
        self.await_version(1, sensor)
        sensor.send(wide_rows(640, seed=2))
        self.await_flows(640)
        until(lambda: self.seen()["edge"].received.alerts)
        # The window went once.
        self.assertIn(len(link.sent), range(500_000, 1_000_000))

    def test_a_round_trip_brings_many_messages(self):
        self.start_nats()
        self.run_program("synth", "--out", "office.pcap", "--flows", 300)
        rules = ("--label-rules", "office.rules.toml", "--features", "counters.v1")
        self.run_program("train", "office.pcap", *rules, "--out", "first.model")
        self.start_coordinator(self.folder / "first.model")
        client = self.client()
        until(lambda: "error" not in client.request("$JS.API.STREAM.INFO.driftgate_flows"))
        lines = self.run_program("flows", "office.pcap").stdout.splitlines()
        for line in lines:
            client.request("driftgate.flows.0", line.encode())
        link = self.link(round_trip=0.04)
        settings = {"nats.servers": link.address, "fleet.flow_partitions": 0}
        sensor = self.start_sensor("edge", settings)
        until(lambda: sensor.status().flows == len(lines))
        self.assertLess(link.sent.count(b"MSG.NEXT"), len(lines) / 3)


class Queues(LinkCase):
    def test_what_a_dead_reader_was_sent_comes_first_and_in_order(self):
        self.start_nats()
        coordinator = self.start_coordinator(self.train(wide_rows(300, seed=1)))
        sensor = self.start_sensor("edge")
        self.await_version(1, sensor)
        sensor.send(wide_rows(256, seed=2))
        self.await_flows(256)
        coordinator.stop()
        sensor.send(wide_rows(256 * 4, seed=3))
        until(lambda: self.report(sensor).spool.windows == 0)
        reader, consumer = self.client(), "driftgate_windows.coordinator"
        pull_two = f"PUB $JS.API.CONSUMER.MSG.NEXT.{consumer} _INBOX.test 1\r\n2\r\n"
        reader.socket.sendall(pull_two.encode())
        ask = self.client(inbox="_INBOX.other").request
        until(lambda: ask(f"$JS.API.CONSUMER.INFO.{consumer}")["num_ack_pending"])
        coordinator.start()
        self.await_flows(256 * 5)
        self.assertEqual(self.seen()["edge"].received.missing_flows, 0)

        # An operator removes the stream, to make it anew.
        self.assertTrue(ask("$JS.API.STREAM.DELETE.driftgate_windows")["success"])
        sensor.send(wide_rows(256, seed=4))
        self.await_flows(256 * 6)
        lease = ask("$JS.API.STREAM.INFO.KV_driftgate_lease")["config"]
        self.assertEqual(lease["max_age"], 15e9)


if __name__ == "__main__":
    unittest.main()
