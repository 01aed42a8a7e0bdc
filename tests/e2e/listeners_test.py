"""The API's listeners under many connections, pings and renewed certificates."""

import os
import queue
import resource
import signal
import socket
import ssl
import threading
import unittest
import urllib.request
from unittest import mock

import grpc
from driftgate.v1 import model_service_pb2, model_service_pb2_grpc
from harness import TIMEOUT, Case, until

# What an HTTP/2 client sends first: its preface, and empty settings.
HELLO = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes.fromhex("000000 04 00 00000000")
PING = bytes.fromhex("000008 06 00 00000000") + b"are you?"
PONG = bytes.fromhex("000008 06 01 00000000") + b"are you?"
OWN_CONNECTION = [("grpc.use_local_subchannel_pool", 1)]


def host_and_port(address):
    host, port = address.rsplit(":", 1)
    return host, int(port)


class ListenerCase(Case):
    def serve(self, *settings):
        settings = ("listen=127.0.0.1:0", "http.listen=127.0.0.1:0", *settings)
        with mock.patch.dict(os.environ, WATCHDOG_USEC="120000000"):
            self.daemon = self.start("--model", self.train(), *(f"--set={s}" for s in settings))
        status = self.daemon.status()
        self.grpc, self.http = status.grpc_address, status.http_address
        secret = self.json("tokens", "create", "ana", "--role", "viewer")["secret"]
        self.environment["DRIFTGATE_TOKEN"] = secret
        self.bearer = [("authorization", f"Bearer {secret}")]

    def limit_descriptors(self, limit):
        pid = self.daemon.process.pid
        most = resource.prlimit(pid, resource.RLIMIT_NOFILE)[1]
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, most))

    def connect(self, address):
        family = socket.AF_UNIX if address.startswith("unix:") else socket.AF_INET
        client = self.enterContext(socket.socket(family))
        client.connect(address[5:] if family == socket.AF_UNIX else host_and_port(address))
        client.settimeout(TIMEOUT)
        return client

    def assert_every_listener_answers(self):
        for address in (self.daemon.address, self.grpc):
            self.assertEqual(self.json("status", "--server", address)["flows"], 0)
        request = urllib.request.Request(f"http://{self.http}/metrics", headers=dict(self.bearer))
        with urllib.request.urlopen(request, timeout=TIMEOUT) as reply:
            self.assertEqual(reply.status, 200)


class ConnectionsTest(ListenerCase):
    def test_idle_connections_beyond_the_descriptors_shut_nobody_out_and_end_no_call(self):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 8192), most))
        self.serve()
        self.limit_descriptors(1024)
        streams = []
        for address in (self.daemon.address, self.grpc):
            channel = self.enterContext(grpc.insecure_channel(address, OWN_CONNECTION))
            watch = model_service_pb2_grpc.ModelServiceStub(channel).WatchEvents
            request = model_service_pb2.WatchEventsRequest(after_sequence=0)
            streams.append(watch(request, metadata=self.bearer, timeout=TIMEOUT))
            next(streams[-1])
        for address in (self.daemon.address, self.grpc, self.http):
            for _ in range(1100):
                self.connect(address).send(b"" if address == self.http else HELLO)
        self.assert_every_listener_answers()
        self.assertLess(len(os.listdir(f"/proc/{self.daemon.process.pid}/fd")), 750)
        self.daemon.models.Freeze(model_service_pb2.FreezeRequest(), wait_for_ready=True)
        for stream in streams:
            self.assertTrue(any("froze" in event.message for event in stream))

    def test_the_watchdog_is_not_fed_while_a_listener_cannot_accept(self):
        self.serve()
        notices = self.daemon.notices
        self.limit_descriptors(3)
        for address in (self.daemon.address, self.grpc, self.http):
            self.connect(address)
        until(lambda: "cannot accept a connection" in self.daemon.log.read_text())
        self.limit_descriptors(1024)
        self.assert_every_listener_answers()

        (self.daemon.state / "api.sock").unlink()
        self.assertIn("has been removed", notices.wait_for("STATUS=the socket"))
        # A reload is followed by a turn of the loop that feeds the watchdog.
        for _ in range(2):
            self.daemon.process.send_signal(signal.SIGHUP)
            self.assertEqual(notices.wait_for(("WATCHDOG", "READY")), "READY=1")

    def test_a_client_may_ping_as_often_as_it_likes(self):
        self.serve()
        for address in (self.daemon.address, self.grpc):
            client, heard = self.connect(address), b""
            client.sendall(HELLO)
            for pings in range(1, 10):
                client.sendall(PING)
                while heard.count(PONG) < pings:
                    heard += (more := client.recv(4096))
                    self.assertTrue(more, heard)

    def test_a_compressed_message_is_refused_before_it_is_inflated(self):
        self.serve()
        channel = self.enterContext(grpc.insecure_channel(self.grpc))
        call = channel.unary_unary("/driftgate.v1.ModelService/GetStatus")
        with self.assertRaisesRegex(grpc.RpcError, "'gzip' is disabled"):
            call(bytes(8 << 20), compression=grpc.Compression.Gzip)

    def test_strangers_cannot_take_every_thread_with_reflection(self):
        self.serve()
        done, ends = threading.Event(), queue.Queue()
        self.addCleanup(done.set)
        path = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        channel = self.enterContext(grpc.insecure_channel(self.grpc))
        calls = [channel.stream_stream(path)(iter(done.wait, True)) for _ in range(40)]
        for call in calls:
            call.add_done_callback(lambda call: ends.put(call.code()))
        refused = {ends.get(timeout=TIMEOUT) for _ in range(40 - 16)}
        self.assertEqual(refused, {grpc.StatusCode.CANCELLED})
        done.set()
        self.assertEqual({ends.get(timeout=TIMEOUT) for _ in range(16)}, {grpc.StatusCode.OK})


class RenewalTest(ListenerCase):
    def served(self):
        """The certificates of both TCP listeners."""
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.set_alpn_protocols(["h2", "http/1.1"])
        found = set()
        for address in (self.grpc, self.http):
            with context.wrap_socket(self.connect(address)) as client:
                found.add(ssl.DER_cert_to_PEM_cert(client.getpeercert(binary_form=True)))
        return found

    def test_the_last_good_pair_is_served_in_the_middle_of_a_renewal(self):
        (certificate, key), (next_certificate, next_key) = map(self.certify, ("server", "next"))
        first, second = certificate.read_text(), next_certificate.read_text()
        self.serve(f"tls.certificate={certificate}", f"tls.key={key}")
        certificate.write_text(second)
        until(lambda: self.served() == {first} and "not the key" in self.daemon.log.read_text())
        self.assertEqual(self.served(), {first})
        next_key.rename(key)
        until(lambda: self.served() == {second})
        self.run_program("status", "--server", self.grpc, "--ca", certificate)


if __name__ == "__main__":
    unittest.main()
