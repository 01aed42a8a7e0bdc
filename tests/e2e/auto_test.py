"""The default policy, from an empty state directory and with the analyst's commands."""

import json
import unittest

from driftgate.v1 import flow_pb2, label_service_pb2, model_service_pb2, status_pb2
from harness import TIMEOUT, Case, synthetic_rows


def await_training(daemon):
    """Returns the status once no training is under way."""
    events = daemon.models.WatchEvents(
        model_service_pb2.WatchEventsRequest(after_sequence=0), timeout=TIMEOUT
    )
    while (status := daemon.status()).state == status_pb2.DAEMON_STATE_TRAINING:
        next(events)
    events.cancel()
    return status


class DayOneTest(Case):
    def test_a_capture_and_answers_alone_lead_to_a_supervised_model(self):
        self.run_program("synth", "--out", "office.pcap")
        labelled = ("office.pcap", "--label-rules", "office.rules.toml")
        flows = self.json("flows", *labelled)["flows"]
        truth = {flow["source_id"]: flow["label"] for flow in flows}
        # By default these answers would train the activity model, which answers_test covers.
        daemon = self.start("--set", "labels.unit=flow", policy=None)
        self.assertEqual(daemon.status().state, status_pb2.DAEMON_STATE_NO_MODEL)

        learners = []
        for _ in range(6):
            self.run_program("send", "office.pcap")
            learners.append(await_training(daemon).incumbent.manifest.learner)
            if learners.count("trees") == 2:
                break
            while requests := daemon.pending():
                answers = "".join(f"{r.flow_id},{truth[r.flow.source_id]}\n" for r in requests)
                self.run_program("labels", "submit", "-", stdin=answers)
                await_training(daemon)
        self.assertEqual((learners[0], learners[-1]), ("novelty", "trees"))
        self.assertIn("only the challenger alerted on", self.run_program("proposals", 2).stdout)

        self.run_program("models", "export", "--out", "last.model")
        accuracy = self.json("score", *labelled, "--model", "last.model")["balanced_accuracy"]
        print(f"balanced accuracy {accuracy:.4f} with {daemon.status().labels} labels")
        self.assertGreater(accuracy, 0.7)

    def test_a_baseline_is_trained_and_replayed_without_labels(self):
        benign = [row for row in synthetic_rows(6000, seed=1) if row["Label"] == "BENIGN"]
        table = self.write_csv("quiet.csv", benign)
        trained = self.json("train", table, "--unlabelled", "--out", "novelty.model")
        self.assertEqual(trained["learner"], "novelty")
        self.assertLess(self.json("score", table, "--model", "novelty.model")["fpr"], 0.025)

        mixed = self.write_csv("mixed.csv", benign + synthetic_rows(6000, seed=2))
        replayed = self.json("replay", mixed, "--label-budget", 400)
        self.assertLessEqual(replayed["labels"], 400)
        self.assertGreater(replayed["recall"], replayed["never_adapt"]["recall"])


class AnalystTest(Case):
    def setUp(self):
        super().setUp()
        self.daemon = self.start("--model", self.train(), policy=None)
        self.rows = synthetic_rows(512, seed=2, new_attack=True)
        for number, row in enumerate(self.rows):
            row.update(
                id=f"C{number}",
                src_ip="10.6.6.6" if row["Label"] == "ATTACK" else "10.0.0.1",
                src_port=1024 + number,
                dest_ip="10.0.0.2",
                timestamp=1_700_000_000 + number,
            )
        self.run_program("send", self.write_csv("today.csv", self.rows), "--without-labels")

    def test_review_labels_by_key_and_can_undo(self):
        asked = [request.flow_id for request in self.daemon.pending()]
        self.run_program("freeze")
        self.assertEqual(self.json("labels", "review", stdin="b?sazuq")["accepted"], 2)
        given = {f["flow_id"]: f["label"] for f in self.json("labels", "export")["flows"]}
        self.assertEqual(given, {asked[0]: "benign", asked[2]: "unsure"})

    def test_a_miss_is_found_reported_and_retracted(self):
        missed = next(
            flow
            for flow in self.json("find", "--host", "10.6.6.0/24")["flows"]
            if not flow["alert"]
        )
        answer = f"source_id,label\n{missed['source_id']},attack\n"
        self.assertEqual(self.json("labels", "submit", "-", stdin=answer)["accepted"], 1)
        self.assertEqual(self.json("find", missed["source_id"])["flows"][0]["label"], "attack")
        self.daemon.await_probe()
        retraction = self.json("labels", "retract", missed["flow_id"])
        self.assertEqual((retraction["labels"], retraction["model_versions"]), (1, [2]))
        self.assertEqual({alert["alert"] for alert in self.json("alerts")["alerts"]}, {True})

    def test_a_rule_is_listed_as_text_and_its_labels_go_out_and_come_back(self):
        note = "=cmd\x1b[2J"
        rule = self.json("labels", "rule", "attack", "--src", "10.6.6.6", "--note", note)
        self.assertEqual(rule["flows"], 200)
        self.run_program("labels", "rule", "benign", "--src", "10.0.0.1")
        self.assertNotIn("\x1b", self.run_program("labels", "rules").stdout)
        (self.folder / "history.csv").write_text(self.run_program("labels", "export").stdout)
        self.assertEqual(self.json("labels", "retract", "--rule", rule["id"])["labels"], 200)
        self.assertEqual(self.json("labels", "import", "history.csv")["accepted"], 400)
        self.assertEqual(self.json("train", "history.csv", "--out", "m")["rows_attack"], 200)
        self.assertEqual(
            self.json(
                "find", "--from", "2023-11-14T22:14Z", "--until", "2023-11-14 22:15", "--limit", 99
            )["flows"][-1]["source_id"],
            "C40",
        )
        self.assert_fails("would label every flow", "labels", "rule", "attack")
        self.assert_fails("is not an address", "labels", "rule", "attack", "--src", "gateway")
        self.assert_fails("not a time", "labels", "rule", "attack", "--from", "x", status=2)
        self.assert_fails("there is no rule 9", "labels", "retract", "--rule", 9)

    def test_status_says_how_long_the_labels_will_take(self):
        self.daemon.arguments += ("--set", "labels.per_day=24")
        self.daemon.kill()
        self.daemon.start()
        self.run_program("retrain")
        self.assertIn("1 training label, about 60 minutes", self.run_program("status").stdout)


class SignatureTest(Case):
    def test_an_allowed_suricata_signature_labels_its_flow(self):
        daemon = self.start("--set", "window.flows=16", "--set", "window.seconds=0", policy=None)
        tuple_of = dict(src_ip="10.0.0.1", dest_ip="10.0.0.2", dest_port=22, proto="TCP")
        at = "2024-05-01T12:00:00.000000+0000"
        counts = dict(pkts_toserver=3, pkts_toclient=2, bytes_toserver=300, bytes_toclient=200)
        flows = [
            dict(event_type="flow", flow=dict(start=at, end=at, **counts), src_port=port)
            for port in range(1000, 1016)
        ]
        alerts = [
            dict(event_type="alert", alert=dict(signature_id=signature), src_port=port)
            for signature, port in ((2001219, 1003), (7, 1004))
        ]
        for name, events in (("flows.json", flows), ("alerts.json", alerts)):
            lines = (json.dumps(dict(timestamp=at, flow_id=1, **tuple_of, **e)) for e in events)
            (self.folder / name).write_text("\n".join(lines) + "\n")
        self.run_program("send", "flows.json")
        self.run_program("labels", "rule", "attack", "--signature", 2001219)
        joined = self.json("labels", "signatures", "alerts.json")
        self.assertEqual(joined, {"alerts": 2, "accepted": 1, "labelled": 1})
        (entry,) = daemon.labels.ListLabels(label_service_pb2.ListLabelsRequest()).flows
        self.assertEqual(entry.flow.src_port, 1003)
        self.assertEqual(entry.label_source, flow_pb2.LABEL_SOURCE_SIGNATURE)


if __name__ == "__main__":
    unittest.main()
