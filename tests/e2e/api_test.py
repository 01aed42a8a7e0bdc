"""The daemon's API and the commands that use it."""

import csv
import io
import stat
import unittest

import grpc
from driftgate.v1 import flow_pb2, label_pb2, label_service_pb2, model_service_pb2, sighting_pb2
from harness import Case, batch_of, synthetic_rows

Code = grpc.StatusCode


class ApiTest(Case):
    def setUp(self):
        super().setUp()
        self.model = self.train()
        self.daemon = self.start("--model", self.model)

    def refused(self, code, cause, call):
        with self.assertRaises(grpc.RpcError) as caught:
            call()
        self.assertEqual(caught.exception.code(), code, caught.exception.details())
        self.assertIn(cause, caught.exception.details())
        self.assertEqual(self.daemon.send(synthetic_rows(1, seed=9))[0].model_version, 1)

    def test_bad_batches_are_refused_and_the_incumbent_keeps_serving(self):
        def score(request):
            return lambda: list(self.daemon.flows.ScoreFlows(iter([request])))

        row = {"a": 1, "b": 2, "c": 3}
        self.refused(
            Code.INVALID_ARGUMENT,
            "missing 'c'; unexpected 'd'",
            score(batch_of([{"a": 1, "b": 2, "d": 3}])),
        )
        self.refused(
            Code.INVALID_ARGUMENT, "over the limit of 16384", score(batch_of([row] * 16385))
        )
        short = batch_of([row, row])
        short.flows[1].numbers.pop()
        self.refused(Code.INVALID_ARGUMENT, "flows[1]: it has 2 numbers", score(short))
        short.ClearField("schema")
        self.refused(Code.INVALID_ARGUMENT, "needs a schema", score(short))
        short.batch_id = "x" * (5 << 20)
        self.refused(Code.RESOURCE_EXHAUSTED, "larger than max", score(short))
        self.assertEqual(self.daemon.status().flows, 5)

    def test_a_batch_that_is_sent_again_after_a_restart_counts_once(self):
        batch = batch_of(synthetic_rows(8, seed=2))
        batch.batch_id = "first"
        first = list(self.daemon.flows.ScoreFlows(iter([batch])))
        self.daemon.stop()
        self.daemon.start()
        self.assertEqual(list(self.daemon.flows.ScoreFlows(iter([batch]))), first)
        self.assertEqual(self.daemon.status().flows, 8)

    def test_sightings_must_be_valid_in_order_and_within_their_batch(self):
        def score(*places, name="example.net"):
            request = batch_of([{"a": 1, "b": 2, "c": 3}] * 2)
            for place in places:
                seen = request.sightings.add(before_flow=place).name
                seen.source, seen.client, seen.name = sighting_pb2.NAME_SOURCE_DNS, "10.0.0.1", name
                seen.time.seconds = 1_700_000_000
            return lambda: list(self.daemon.flows.ScoreFlows(iter([request])))

        self.assertEqual(len(score(0, 0, 2)()[0].verdicts), 2)
        for cause, call in {
            "sightings[1]: before_flow is 0, and must be from 1 to 2": score(1, 0),
            "sightings[0]: before_flow is 3": score(3),
            "sightings[0]: '' is not a host name": score(0, name=""),
            "16385 sightings, over the limit": score(*[0] * 16385),
        }.items():
            self.refused(Code.INVALID_ARGUMENT, cause, call)
        self.assertEqual(self.daemon.status().flows, 2 + 4)

    def test_bad_labels_and_bundles_are_refused_and_the_incumbent_keeps_serving(self):
        def submit(count):
            label = label_pb2.LabelSubmission(flow_id="nope-1", label=flow_pb2.LABEL_ATTACK)
            request = label_service_pb2.SubmitLabelsRequest(labels=[label] * count)
            return lambda: self.daemon.labels.SubmitLabels(request)

        self.refused(Code.NOT_FOUND, "unknown flow id 'nope-1'", submit(1))
        self.refused(Code.INVALID_ARGUMENT, "over the limit of 4096", submit(4097))
        self.refused(Code.NOT_FOUND, "nothing is being probed", self.daemon.probe)
        damaged = bytearray(self.model.read_bytes())
        damaged[1000] ^= 1
        upload = [model_service_pb2.ImportModelRequest(chunk=bytes(damaged))]
        self.refused(
            Code.INVALID_ARGUMENT,
            "checksum is wrong",
            lambda: self.daemon.models.ImportModel(iter(upload)),
        )
        other = self.train([{"x": i, "Label": i % 2} for i in range(50)], "other.model")
        self.assert_fails("unexpected 'x'", "models", "import", other)
        self.assert_fails("there is no model 9", "promote", 9)

    def test_features_may_come_in_any_order(self):
        row = synthetic_rows(1, seed=2)[0]
        first, second = (self.daemon.send([r])[0] for r in (row, dict(reversed(row.items()))))
        self.assertEqual(first.score, second.score)

    def test_has_health_and_reflection_and_a_socket_that_others_cannot_use(self):
        serving = b"\x08\x01"
        self.assertEqual(
            self.daemon.channel.unary_unary("/grpc.health.v1.Health/Check")(b""), serving
        )
        reflect = self.daemon.channel.stream_stream(
            "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
        )
        list_services = b"\x3a\x00"
        self.assertIn(b"driftgate.v1.LabelService", b"".join(reflect(iter([list_services]))))
        self.assertEqual(stat.S_IMODE((self.daemon.state / "api.sock").stat().st_mode), 0o660)

    def test_an_analyst_gets_a_commit_with_the_commands_alone(self):
        rows = synthetic_rows(1024, seed=2, new_attack=True)
        sent = self.json("send", self.write_csv("new.csv", rows), "--without-labels")
        status = self.json("status")
        self.assertEqual((status["flows"], status["state"]), (sent["flows"], "collecting"))
        self.assertIn("192 training labels", status["waiting_for"])

        requests = self.json("labels", "pending")["requests"]
        answers = [
            f"{r['flow_id']},{rows[int(r['flow']['source_id']) - 1]['Label']}\n" for r in requests
        ]
        receipt = self.json(
            "labels", "submit", "-", stdin="".join(answers) + "x-1,attack", status=1
        )
        self.assertEqual((receipt["accepted"], receipt["rejected"]), (192, 1))

        self.daemon.await_probe()
        sheet = list(
            csv.DictReader(io.StringIO(self.run_program("labels", "pending", "--csv").stdout))
        )
        self.assertEqual({row["purpose"] for row in sheet}, {"probe"})
        for row in sheet:
            row["label"] = rows[int(row["source_id"]) - 1]["Label"]
        self.run_program("labels", "submit", self.write_csv("sheet.csv", sheet))
        self.assertEqual(self.json("status")["incumbent"]["version"], 2)
        self.assertEqual([m["serving"] for m in self.json("models")["models"]], [True, False])
        self.assertIn("the two models are comparable", self.run_program("proposals", 1).stdout)

    def test_labels_that_are_sent_with_the_flows_answer_the_requests(self):
        self.json("send", self.write_csv("new.csv", synthetic_rows(1024, 2, new_attack=True)))
        self.daemon.await_probe()
        self.assertEqual(self.json("status")["incumbent"]["version"], 2)

    def test_actions_are_recorded_with_who_and_why_and_stay_text(self):
        self.run_program("retrain", "--author", "soc\x1b[2J", "--reason", "one\nwarning: two")
        self.run_program("reject")
        events = self.json("watch", "--once")["events"]
        action = next(e for e in events if e.get("actor", {}).get("name", "").startswith("soc"))
        self.assertEqual(action["actor"]["reason"], "one\nwarning: two")
        for text in (self.daemon.log.read_text(), self.run_program("proposals", 1).stdout):
            self.assertNotIn("\x1b", text)
            self.assertNotIn("\nwarning: two", text)
        resumed = self.json("watch", "--once", "--after", action["sequence"])["events"]
        self.assertEqual(resumed, [e for e in events if e["sequence"] > action["sequence"]])

    def test_an_exported_model_is_the_same_bytes_unless_it_is_stripped(self):
        self.run_program("models", "export", 1, "--out", "whole.model")
        self.assertEqual((self.folder / "whole.model").read_bytes(), self.model.read_bytes())
        stripped = self.json("models", "export", "--out", "stripped.model", "--strip")
        self.assertLess(stripped["size_bytes"], self.model.stat().st_size)


class EmptyDaemonTest(Case):
    def test_keeps_to_the_first_features_that_it_is_sent_and_takes_a_model_of_them(self):
        self.assert_fails("cannot reach driftgated", "status")
        daemon = self.start()
        self.assertEqual(self.json("status")["state"], "no_model")
        self.assertEqual(daemon.send(synthetic_rows(1, seed=2))[0].model_version, 0)
        others = [{"z": row["a"], "Label": row["Label"]} for row in synthetic_rows(100, seed=3)]
        self.assert_fails("wrong features", "models", "import", self.train(others))
        self.run_program("models", "import", self.train())
        self.assertEqual(daemon.send(synthetic_rows(1, seed=2))[0].model_version, 1)


if __name__ == "__main__":
    unittest.main()
