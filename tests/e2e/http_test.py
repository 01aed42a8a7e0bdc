"""The HTTP API of a real daemon. tests/http has the limits on stalled and surplus connections."""

import contextlib
import http.client
import json
import re
import socket
import ssl
import subprocess
import unittest
from pathlib import Path

from harness import TIMEOUT, Case, synthetic_rows, until
from month import HISTORY, LABELS, MONTH_OF_WINDOWS, restart_a_month_later

ROOT = Path(__file__).parents[2]
OPENAPI = json.loads((ROOT / "proto/openapi.json").read_text())

READS = """status caller timeline windows events models models/{version} proposals proposals/{id}
    label-requests probe labels label-rules flows alerts suppressions indicators
    activities activities/hours activity-model/proposals answers incidents incidents/{id}
    proposals/{id}/contributors teamwork""".split()
LABELLING = """labels labels/import labels/retract probe/labels label-rules label-rules/{id}/retract
    suppressions suppressions/{id}/end indicators indicators/{id}/end answers answers/{id}/retract
    incidents/{id}/assign incidents/{id}/close incidents/{id}/confirm incidents/{id}/dismiss
    incidents/{id}/note incidents/{id}/reopen label-requests/claim label-requests/release""".split()
VIEWER = {f"GET /v1/{path}" for path in READS} | {"GET /metrics"}
ROUTES = {f"{verb.upper()} {path}" for path, verbs in OPENAPI["paths"].items() for verb in verbs}
MAY_CALL = {
    "sensor": {
        "GET /v1/status",
        "GET /v1/caller",
        "POST /v1/flows/score",
        "POST /v1/signature-hits",
    },
    "viewer": VIEWER,
    "analyst": VIEWER | {f"POST /v1/{path}" for path in LABELLING},
    "operator": ROUTES,
}


class Client:
    def __init__(self, address, token=None, tls=None):
        self.address = address
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.tls = tls

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(self.address, timeout=TIMEOUT, context=self.tls)
        return http.client.HTTPConnection(self.address, timeout=TIMEOUT)

    def send(self, method, path, body=None, **headers):
        with contextlib.closing(self.connect()) as connection:
            encoded = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, encoded, {**self.headers, **headers})
            reply = connection.getresponse()
            reply.body = reply.read()
            return reply

    def json(self, method, path, body=None):
        reply = self.send(method, path, body)
        assert reply.status == 200, reply.body
        return json.loads(reply.body)

    def get(self, path):
        return self.json("GET", path)

    def post(self, path, **body):
        return self.json("POST", path, body)


class HttpCase(Case):
    def serve(self, *settings, **options):
        assignments = ["http.listen=127.0.0.1:0", "api.calls_per_second=100000", *settings]
        arguments = [word for assignment in assignments for word in ("--set", assignment)]
        self.daemon = self.start("--model", self.train(), *arguments, **options)

    def token(self, role):
        return self.json("tokens", "create", f"the-{role}", "--role", role)["secret"]

    def client(self, role=None, **options):
        return Client(self.daemon.status().http_address, role and self.token(role), **options)

    def assert_error(self, reply, status, code, cause=""):
        error = json.loads(reply.body)["error"]
        self.assertEqual((reply.status, error["code"]), (status, code), error)
        self.assertIn(cause, error["message"])


class RoutesTest(HttpCase):
    def drift(self, sensor):
        """Scores drifted rows, and returns their labels by source id."""
        rows = synthetic_rows(6000, seed=2, new_attack=True)
        flows = [
            {"source_id": str(number), "numbers": [row[name] for name in "abc"]}
            for number, row in enumerate(rows)
        ]
        scored = sensor.post("/v1/flows/score", schema={"numbers": list("abc")}, flows=flows)
        self.assertEqual([v["model_version"] for v in scored["verdicts"]], [1] * len(rows))
        until(self.daemon.pending)
        return {str(number): row["Label"].lower() for number, row in enumerate(rows)}

    def run_example(self, name, token, *arguments, **options):
        url = f"http://{self.daemon.status().http_address}"
        return subprocess.run(
            [ROOT / "docs/examples" / name, url, *arguments],
            env={**self.environment, "DRIFTGATE_TOKEN": token, "no_proxy": "*"},
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            **options,
        )

    def test_every_route_admits_just_its_roles(self):
        self.serve()
        strangers = [self.client(), Client(self.client().address, "dg_unknown")]
        clients = {role: self.client(role) for role in MAY_CALL}
        for route in sorted(ROUTES):
            method, path = re.sub("{.*}", "1", route).split()
            for body in (None, b"{}") if method == "POST" else (None,):
                for stranger in strangers:
                    self.assert_error(stranger.send(method, path, body), 401, "unauthenticated")
                for role, client in clients.items():
                    with self.subTest(route=route, role=role, body=body):
                        reply = client.send(method, path, body)
                        if route not in MAY_CALL[role]:
                            self.assert_error(reply, 403, "permission_denied")
                        elif reply.status != 200:
                            self.assertIn(reply.status, (400, 404))
                            self.assertNotIn(b"nothing is at", reply.body)

    def test_the_python_example_gets_a_challenger_committed_and_the_timeline_shows_it(self):
        self.serve()
        operator, analyst = self.client("operator"), self.token("analyst")
        truth = self.drift(self.client("sensor"))
        rows = [{"source_id": key, "label": label} for key, label in truth.items()]
        answers = self.folder / self.write_csv("answers.csv", rows)

        def answer_until_committed():
            result = self.run_example("label.py", analyst, answers)
            self.assertEqual(result.returncode, 0, result.stderr)
            return operator.get("/v1/status")["incumbent"]["version"] == 2

        until(answer_until_committed)
        self.assertEqual(
            operator.get("/v1/labels?page_size=1")["flows"][0]["author"], "the-analyst"
        )
        self.assertEqual(operator.post("/v1/rollback")["incumbent_version"], 1)
        timeline = operator.get("/v1/timeline?hours=24")
        self.assertEqual(
            [mark["state"] for mark in timeline["marks"] if mark["proposal_id"] == 1],
            ["collecting", "committed", "rolled_back"],
        )
        self.assertEqual(timeline["marks"][-1]["time"], timeline["points"][-1]["end"])
        self.assertIn("revoked", self.run_example("label.py", "dg_unknown", answers).stderr)

    def test_the_python_example_spends_no_request_on_a_file_without_answers(self):
        self.serve()
        self.drift(self.client("sensor"))
        token, answers = self.token("analyst"), self.folder / "answers.csv"
        for text, cause in [
            ("source_id;label\n1;attack\n", "must name source_id and label"),
            ("\ufeffsource_id,label\r\n1,\r\n", "no answers"),
        ]:
            answers.write_bytes(text.encode())
            self.assertIn(cause, self.run_example("label.py", token, answers).stderr)
        self.assertEqual(self.daemon.status().labels, 0)

    def test_the_curl_example_sends_what_is_typed(self):
        self.serve()
        self.drift(self.client("sensor"))
        result = self.run_example("label.sh", self.token("analyst"), input="attack\nunsure\n")
        self.assertEqual(result.returncode, 0, result.stderr)
        shown = [json.loads(line)["source_id"] for line in result.stdout.splitlines()]
        stored = self.client("operator").get("/v1/labels")["flows"]
        self.assertEqual(
            [(entry["flow"]["source_id"], entry["label"]) for entry in stored],
            [(shown[0], "attack"), (shown[1], "unsure")],
        )
        refused = self.run_example("label.sh", self.token("viewer"), input="attack\n")
        self.assertNotEqual(refused.returncode, 0)
        self.assertIn("permission_denied", refused.stderr)

    def test_bundles_travel_as_bytes(self):
        self.serve()
        operator = self.client("operator")
        first = operator.send("GET", "/v1/models/0/bundle")
        self.assertEqual(first.body, (self.folder / "first.model").read_bytes())
        other = self.train(synthetic_rows(3000, seed=3), "other.model").read_bytes()
        result = operator.json("POST", "/v1/models?actor.reason=from+the+lab", other)
        self.assertEqual(
            result["events"][0]["actor"], {"name": "the-operator", "reason": "from the lab"}
        )
        self.assertEqual(operator.send("GET", "/v1/models/2/bundle").body, other)
        self.assert_error(
            operator.send("POST", "/v1/models", bytes(5 << 20)),
            400,
            "invalid_argument",
            "not a driftgate model",
        )
        self.assert_error(operator.send("GET", "/v1/models/9/bundle"), 404, "not_found")

    def test_replies_are_the_command_lines_json_and_markup_stays_text(self):
        self.serve()
        analyst = self.client("analyst")
        note = '<img src=x> "é"\r\nSet-Cookie: a=b'
        analyst.post(
            "/v1/label-rules", rule={"label": "attack", "src": ["10.0.0.0/8"], "note": note}
        )
        reply = analyst.send("GET", "/v1/label-rules")
        self.assertEqual(reply.headers["Content-Type"], "application/json")
        self.assertEqual(reply.headers["X-Content-Type-Options"], "nosniff")
        rules = json.loads(reply.body)["rules"]
        self.assertEqual(rules[0]["note"], note)
        self.assertEqual(rules, self.json("labels", "rules")["rules"])
        metrics = analyst.send("GET", "/metrics")
        self.assertIn("version=0.0.4", metrics.headers["Content-Type"])
        self.assertIn(b"# TYPE driftgate_", metrics.body)

    def test_errors_say_what_to_change(self):
        self.serve()
        send = self.client("operator").send
        for request, *error in [
            (("GET", "/v1/stats"), 404, "not_found", "did you mean '/v1/status'"),
            (("GET", "/v1/freeze"), 405, "unimplemented", "takes POST"),
            (("GET", "/v1/status", b"{}"), 400, "invalid_argument", "no body"),
            (("GET", "/v1/models/first"), 400, "invalid_argument", "'version': expected a whole"),
            (("GET", "/v1/flows?hots=a"), 400, "invalid_argument", "did you mean 'host'"),
            (("GET", "/v1/events?stop_at_end=false"), 400, "invalid_argument", "stop_at_end"),
            (
                ("POST", "/v1/labels", {"labels": [{"label": 1}]}),
                400,
                "invalid_argument",
                "labels[0].label",
            ),
            (("POST", "/v1/rollback"), 400, "failed_precondition"),
        ]:
            with self.subTest(request):
                self.assert_error(send(*request), *error)


class GuardsTest(HttpCase):
    def test_is_off_unless_asked_for_and_checks_its_settings(self):
        self.assertEqual(self.start().status().http_address, "")
        for setting, cause in [
            ("http.listen=8440", "http.listen"),
            ("http.listen=192.0.2.1:8440", "tls."),
            ("http.hosts=https://ids.example.org", "not a host name"),
        ]:
            self.assert_fails(cause, "--check-config", "--set", setting, program="driftgated")
        with socket.create_server(("127.0.0.1", 0)) as taken:
            listen = f"http.listen=127.0.0.1:{taken.getsockname()[1]}"
            self.assert_fails(
                "already in use", "--state-dir", "second", "--set", listen, program="driftgated"
            )

    def test_only_the_console_and_the_description_are_public(self):
        self.serve()
        anyone = self.client()
        self.assertEqual(anyone.get("/v1/openapi.json"), OPENAPI)
        for file in (ROOT / "daemon/console").glob("*"):
            reply = anyone.send("GET", "/" if file.name == "index.html" else f"/{file.name}")
            if file.suffix in (".html", ".css", ".js", ".svg"):
                self.assertEqual(reply.body, file.read_bytes())
            else:
                self.assert_error(reply, 404, "not_found")
        reply = anyone.send("GET", "/../state.db")
        self.assert_error(reply, 404, "not_found")
        self.assertRegex(
            reply.headers["Content-Security-Policy"], "default-src 'self';.*frame-ancestors 'none'"
        )
        self.assertEqual(reply.headers["Cache-Control"], "no-store")

    def test_refuses_other_sites(self):
        self.serve("http.hosts=ids.example.org")
        operator = self.client("operator")
        for header in ({"Host": "other.example.org"}, {"Origin": "http://other.example.org"}):
            for request in [("GET", "/"), ("POST", "/v1/freeze", b"{}"), ("OPTIONS", "/v1/freeze")]:
                reply = operator.send(*request, **header)
                self.assert_error(reply, 403, "permission_denied", "other.example.org")
                self.assertNotIn("Access-Control-Allow-Origin", reply.headers)
        self.assertFalse(self.daemon.status().frozen)
        own = {"Host": "ids.example.org", "Origin": "https://ids.example.org"}
        self.assertEqual(operator.send("POST", "/v1/freeze", **own).status, 200)

    def test_refuses_a_body_without_waiting_for_it(self):
        self.serve()
        operator = self.client("operator")

        def announce(client, path, size):
            return client.send("POST", path, **{"Content-Length": size})

        self.assert_error(announce(self.client(), "/v1/labels", 9), 401, "unauthenticated")
        self.assert_error(
            announce(self.client("viewer"), "/v1/models", 9), 403, "permission_denied"
        )
        self.assert_error(
            announce(operator, "/v1/labels", (4 << 20) + 1), 413, "resource_exhausted"
        )
        self.assert_error(
            announce(operator, "/v1/models", (64 << 20) + 1), 413, "resource_exhausted"
        )
        self.assert_error(
            operator.send("GET", "/v1/status", Cookie="x" * 20_000), 431, "resource_exhausted"
        )
        self.assert_error(
            operator.send("GET", "/v1/status", Authorization="Bearer \xe9"), 401, "unauthenticated"
        )

    def test_a_token_has_the_same_rate_and_revocation_as_over_grpc(self):
        self.serve("api.calls_per_second=1")
        analyst, operator = self.client("analyst"), self.client("operator")
        # Two calls are saved up, and one with a body counts once.
        for _ in range(2):
            analyst.post("/v1/label-rules", rule={"label": "attack", "src": ["10.0.0.1"]})
        refusal = until(lambda: (r := analyst.send("GET", "/v1/caller")).status != 200 and r)
        self.assert_error(refusal, 429, "resource_exhausted", "api.calls_per_second")
        self.assertEqual(refusal.headers["Retry-After"], "1")
        operator.post("/v1/tokens/the-analyst/revoke")
        self.assert_error(analyst.send("GET", "/v1/caller"), 401, "unauthenticated")


class TlsTest(HttpCase):
    def test_takes_a_renewed_certificate_on_reload_and_keeps_it_over_a_bad_one(self):
        certificate, key = self.certify("server")
        self.serve(f"tls.certificate={certificate}", f"tls.key={key}")
        viewer = self.client("viewer", tls=ssl.create_default_context(cafile=certificate))
        self.assertEqual(viewer.get("/v1/caller"), {"name": "the-viewer", "role": "viewer"})
        self.assertRaises(ConnectionError, self.client().get, "/v1/openapi.json")

        self.certify("server")
        self.daemon.reload()
        self.assertRaises(ssl.SSLCertVerificationError, viewer.get, "/v1/caller")
        viewer.tls = ssl.create_default_context(cafile=certificate)
        key.write_text("half written")
        self.daemon.reload()
        self.assertEqual(viewer.get("/v1/caller")["role"], "viewer")
        self.assertIn("keeps its certificate", self.daemon.log.read_text())

    def test_mutual_tls_needs_the_certificate_and_the_token(self):
        (certificate, key), known, unknown = map(self.certify, ("server", "known", "unknown"))
        self.serve(f"tls.certificate={certificate}", f"tls.key={key}", f"tls.client_ca={known[0]}")
        viewer = self.client("viewer")
        for identity in (None, unknown, known):
            viewer.tls = ssl.create_default_context(cafile=certificate)
            if identity:
                viewer.tls.load_cert_chain(*identity)
            if identity != known:
                self.assertRaises((ssl.SSLError, ConnectionError), viewer.get, "/v1/caller")
        self.assertEqual(viewer.get("/v1/caller")["role"], "viewer")
        reply = self.client(tls=viewer.tls).send("GET", "/v1/caller")
        self.assert_error(reply, 401, "unauthenticated")


class FullStoreTest(HttpCase):
    def serve_a_month(self):
        self.serve()
        self.daemon.send(synthetic_rows(10_000, seed=4))
        restart_a_month_later(self.daemon)
        return self.client("operator")

    def test_every_reply_is_bounded(self):
        client = self.serve_a_month()
        self.assertEqual(client.get("/v1/status")["labels"], LABELS)
        for path, verbs in OPENAPI["paths"].items():
            if "get" not in verbs or path.endswith(("bundle", "probe")):
                continue
            paged = any(p["name"] == "page_size" for p in verbs["get"].get("parameters", []))
            query = "?host=10.0.0.1" if path.endswith("hours") else "?page_size=999999" * paged
            with self.subTest(path):
                reply = client.send("GET", re.sub("{.*}", "1", path) + query)
                self.assertEqual(reply.status, 200)
                self.assertLess(len(reply.body), 256 << 10)

        timeline = client.get("/v1/timeline")
        self.assertEqual(
            sum(point["flows"] for point in timeline["points"]), 300 * MONTH_OF_WINDOWS
        )
        self.assertEqual((len(timeline["points"]), len(timeline["marks"])), (169, 200))
        self.assertEqual(len(client.get("/v1/timeline?hours=1")["points"]), 60)
        self.assertEqual(len(client.get("/v1/alerts?page_size=999999")["alerts"]), 200)
        sequences = [0]
        while page := client.get(f"/v1/events?after_sequence={sequences[-1]}")["events"]:
            self.assertLessEqual(len(page), 200)
            sequences += [event["sequence"] for event in page]
        self.assertEqual(sequences[: HISTORY + 1], list(range(HISTORY + 1)))


if __name__ == "__main__":
    unittest.main()
