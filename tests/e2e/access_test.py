"""Tokens, roles, TLS and limits. What each role may do is read from the manual."""

import re
import unittest
from pathlib import Path

import grpc
from driftgate.v1 import admin_service_pb2, alert_service_pb2, flow_pb2, flow_service_pb2
from driftgate.v1 import flow_service_pb2_grpc, label_service_pb2, model_service_pb2
from driftgate.v1 import analyst_service_pb2, model_service_pb2_grpc
from driftgate.v1 import answer_service_pb2, history_service_pb2, incident_service_pb2
from driftgate.v1 import indicator_service_pb2
from harness import TIMEOUT, Case, batch_of, synthetic_rows, until

ROOT = Path(__file__).resolve().parents[2]
ROLES = ("viewer", "sensor", "analyst", "operator")
Code = grpc.StatusCode
MODULES = (
    admin_service_pb2,
    alert_service_pb2,
    analyst_service_pb2,
    answer_service_pb2,
    flow_service_pb2,
    history_service_pb2,
    incident_service_pb2,
    indicator_service_pb2,
    label_service_pb2,
    model_service_pb2,
)
METHODS = {
    method.name: f"/{service.full_name}/{method.name}"
    for module in MODULES
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}


def documented_roles():
    rows = re.findall(r"^\| ([a-z, ]+) \| (`.*) \|$", (ROOT / "docs/access.md").read_text(), re.M)
    return {rpc: roles.split(", ") for roles, rpcs in rows for rpc in re.findall(r"`(\w+)`", rpcs)}


def bearer(secret):
    return [("authorization", f"Bearer {secret}")] if secret else []


def outcome(channel, path, secret=None, message=b""):
    """Any kind of RPC is a stream on the wire."""
    if path.endswith("WatchEvents"):
        message = model_service_pb2.WatchEventsRequest(stop_at_end=True).SerializeToString()
    call = channel.stream_stream(path)(iter([message]), metadata=bearer(secret), timeout=TIMEOUT)
    try:
        list(call)
    except grpc.RpcError as error:
        return error.code()
    return Code.OK


class AccessCase(Case):
    def serve(self, *arguments):
        self.daemon = self.start("--model", self.train(), "--listen", "127.0.0.1:0", *arguments)
        self.address = self.daemon.status().grpc_address
        self.channel = self.enterContext(grpc.insecure_channel(self.address))

    def token(self, role, name=None):
        secret = self.run_program("tokens", "create", name or role, "--role", role).stdout
        (self.folder / f"{name or role}.token").write_text(secret)
        return secret.strip()

    def as_bearer(self, name):
        return "--server", self.address, "--token-file", f"{name}.token"


class AccessTest(AccessCase):
    def test_every_rpc_is_allowed_or_refused_as_documented(self):
        self.serve()
        allowed = documented_roles()
        protos = "".join(path.read_text() for path in (ROOT / "proto").rglob("*.proto"))
        self.assertEqual(set(METHODS), set(re.findall(r"^  rpc (\w+)", protos, re.M)))
        self.assertEqual(set(METHODS), set(allowed))
        secrets = {role: self.token(role) for role in ROLES}
        revoked = self.token("operator", "gone")
        self.run_program("tokens", "revoke", "gone")
        refusals = (Code.UNAUTHENTICATED, Code.PERMISSION_DENIED, Code.UNIMPLEMENTED)
        for rpc, path in METHODS.items():
            with self.subTest(rpc):
                for secret in (None, revoked, "dg_made-up"):
                    self.assertEqual(outcome(self.channel, path, secret), Code.UNAUTHENTICATED)
                self.assertNotIn(outcome(self.daemon.channel, path), refusals)
                for role in ROLES:
                    for channel in (self.channel, self.daemon.channel):
                        code = outcome(channel, path, secrets[role])
                        if role in allowed[rpc]:
                            self.assertNotIn(code, refusals, role)
                        else:
                            self.assertEqual(code, Code.PERMISSION_DENIED, role)
        self.assertEqual(outcome(self.channel, "/grpc.health.v1.Health/Check"), Code.OK)

    def test_only_a_hash_is_stored_and_tokens_outlive_a_restart(self):
        self.serve()
        kept, revoked = self.token("viewer"), self.token("analyst")
        self.run_program("tokens", "revoke", "analyst", "--author", "ana")
        self.assert_fails("is in force", "tokens", "create", "viewer", "--role", "Viewer")
        self.assert_fails("not a token's name", "tokens", "create", "a b", "--role", "viewer")
        self.assert_fails("not viewer", "tokens", "create", "x", "--role", "root", status=2)
        self.daemon.kill()
        for path in [*self.daemon.state.glob("state.db*"), self.daemon.log]:
            self.assertNotIn(kept.encode(), path.read_bytes())
        self.daemon.start()
        self.assertEqual(outcome(self.daemon.channel, METHODS["GetStatus"], kept), Code.OK)
        self.assertEqual(
            outcome(self.daemon.channel, METHODS["GetStatus"], revoked), Code.UNAUTHENTICATED
        )
        listed = [(t["name"], t["role"], t["revoked_by"]) for t in self.json("tokens")["tokens"]]
        self.assertEqual(listed, [("analyst", "analyst", "ana"), ("viewer", "viewer", "")])

    def test_the_token_signs_labels_and_actions(self):
        self.serve()
        self.token("analyst", "soar")
        self.token("operator", "ops")
        flow_id = self.daemon.send(synthetic_rows(256, seed=2))[0].flow_id
        submit = ("labels", "submit", "-", "--author", "ana", *self.as_bearer("soar"))
        self.run_program(*submit, stdin=f"flow_id,label\n{flow_id},attack\n")
        self.assertEqual(self.json("find", flow_id)["flows"][0]["author"], "soar (for ana)")
        frozen = self.json("freeze", "--author", "", *self.as_bearer("ops"))
        self.assertEqual(frozen["events"][0]["actor"]["name"], "ops")
        self.assert_fails("role analyst may not call Unfreeze", "unfreeze", *self.as_bearer("soar"))
        self.assert_fails("a token is needed", "status", "--server", self.address)

    def test_a_sensor_cannot_label_through_its_flows(self):
        self.serve()
        self.token("sensor")
        drifted = self.write_csv("drifted.csv", synthetic_rows(1024, seed=2, new_attack=True))
        self.assertEqual(self.json("send", drifted, *self.as_bearer("sensor"))["flows"], 1024)
        status = self.daemon.status()
        self.assertEqual((status.labels, status.open_label_requests), (0, 192))

    def test_revoking_ends_open_streams(self):
        self.serve()
        secret = self.token("operator")
        events = model_service_pb2_grpc.ModelServiceStub(self.channel).WatchEvents(
            model_service_pb2.WatchEventsRequest(after_sequence=0), metadata=bearer(secret)
        )
        next(events)

        def batches():
            yield batch_of(synthetic_rows(8, seed=2))
            until(lambda: self.daemon.status().flows)
            self.run_program("tokens", "revoke", "operator")
            yield batch_of(synthetic_rows(8, seed=3))

        flows = flow_service_pb2_grpc.FlowServiceStub(self.channel)
        for stream in (flows.ScoreFlows(batches(), metadata=bearer(secret)), events):
            with self.assertRaises(grpc.RpcError) as ended:
                list(stream)
            self.assertEqual(ended.exception.code(), Code.UNAUTHENTICATED)
        self.assertEqual(self.daemon.status().flows, 8)

    def test_one_token_at_its_limits_holds_up_no_other(self):
        self.serve("--set", "api.streams=2", "--set", "api.calls_per_second=2")
        greedy, other = self.token("viewer"), self.token("sensor")
        watch = model_service_pb2_grpc.ModelServiceStub(self.channel).WatchEvents
        request = model_service_pb2.WatchEventsRequest(after_sequence=0)
        streams = [watch(request, metadata=bearer(greedy)) for _ in range(2)]
        self.assertEqual([next(stream).sequence for stream in streams], [1, 1])
        with self.assertRaisesRegex(grpc.RpcError, "limit of 2 open streams"):
            next(watch(request, metadata=bearer(greedy)))
        until(lambda: outcome(self.channel, METHODS["GetStatus"], greedy) != Code.OK)
        self.assertEqual(outcome(self.channel, METHODS["GetStatus"], other), Code.OK)
        huge = flow_pb2.Flow(texts=["x" * (4 << 20)]).SerializeToString()
        self.assertEqual(
            outcome(self.channel, METHODS["GetStatus"], other, huge), Code.RESOURCE_EXHAUSTED
        )
        # A command waits for its turn.
        self.assertEqual(self.json("status", *self.as_bearer("viewer"))["flows"], 0)


class TlsTest(AccessCase):
    def tls(self, **files):
        return [f"--set=tls.{key}={self.folder / name}" for key, name in files.items()]

    def setUp(self):
        super().setUp()
        for name in ("server", "client", "stranger"):
            self.certify(name)

    def test_settings_that_would_expose_tokens_or_cannot_work_are_refused(self):
        for cause, arguments in (
            ("needs TLS", ["--listen", "0.0.0.0:0"]),
            ("needs TLS", ["--listen", "[::]:0"]),
            ("not an address and a port", ["--listen", "sensor:80"]),
            ("both tls.certificate and tls.key", self.tls(certificate="server.pem")),
            ("is not the key of", self.tls(certificate="server.pem", key="client.key")),
            ("holds no certificate", self.tls(certificate="server.key", key="server.key")),
            ("holds no private key", self.tls(certificate="server.pem", key="server.pem")),
        ):
            self.assert_fails(cause, "--check-config", *arguments, program="driftgated")

    def test_mutual_tls_needs_the_certificate_and_the_token(self):
        self.serve(*self.tls(certificate="server.pem", key="server.key", client_ca="client.pem"))
        self.token("viewer")
        status = ("status", *self.as_bearer("viewer"))
        own = ("--cert", "client.pem", "--key", "client.key")
        self.assertEqual(self.json(*status, "--ca", "server.pem", *own)["flows"], 0)
        for wrong in (
            (),
            ("--ca", "server.pem"),
            ("--ca", "stranger.pem", *own),
            ("--ca", "server.pem", "--cert", "stranger.pem", "--key", "stranger.key"),
        ):
            self.assert_fails("cannot reach driftgated", *status, *wrong)
        self.assert_fails("a token is needed", *status[:3], "--ca", "server.pem", *own)


if __name__ == "__main__":
    unittest.main()
