"""A daemon that starts with nothing learns from answers about activities."""

import csv
import io
import random
import shutil
import unittest
from pathlib import Path

from driftgate.v1 import answer_pb2, flow_pb2, flow_service_pb2, label_pb2, label_service_pb2
from fleet import FleetCase
from harness import DATA, Case, needs_data, until
from incidents_test import SCHEMA, beacon, flow

ATTACK, BENIGN = flow_pb2.LABEL_ATTACK, flow_pb2.LABEL_BENIGN


def browsing(hour, seed):
    draw = random.Random(seed)
    return [
        flow(f"10.0.1.{host}", f"203.0.{hour}.{host}", 443, 3600 * hour + draw.randrange(600),
             size=draw.randrange(2000, 90000))
        for host in range(1, 41)
        for _ in range(3)
    ]


def quiet_channel(host, peer, hour, count=4):
    """Too few flows for any behaviour."""
    return [flow(host, peer, 7001, 3600 * hour + 50 * n * n, size=400) for n in range(count)]


def score(daemon, flows):
    request = flow_service_pb2.ScoreFlowsRequest(schema=SCHEMA, flows=flows)
    return list(daemon.flows.ScoreFlows(iter([request])))[0].verdicts


def reasons(daemon, flows):
    return {verdict.reason for verdict in score(daemon, flows)}


def answer(daemon, flow_id, label, scope=answer_pb2.SCOPE_ACTIVITY, author="ana"):
    labels = [label_pb2.LabelSubmission(flow_id=flow_id, label=label, scope=scope)]
    daemon.labels.SubmitLabels(label_service_pb2.SubmitLabelsRequest(labels=labels, author=author))


def question_about(daemon, host):
    return until(lambda: [r for r in daemon.pending() if r.activity.host == host])[0]


class AnswersTest(Case):
    def setUp(self):
        super().setUp()
        self.daemon = self.start(policy=None)

    def report(self, host, *flags):
        [activity] = self.json("activities", "--host", host)["activities"]
        return self.json("answers", "add", activity["id"], "attack", *flags)

    def test_a_question_has_what_a_person_needs_and_a_sheet_answers_it(self):
        score(self.daemon, beacon("10.0.0.5"))
        [request] = self.json("labels", "pending")["requests"]
        activity = request["activity"]
        self.assertEqual((activity["host"], activity["peer"]), ("10.0.0.5", "198.51.100.7"))
        self.assertRegex(activity["summary"], "about every 30 s.*no other host")
        [row] = csv.DictReader(io.StringIO(self.run_program("labels", "pending", "--csv").stdout))
        sheet = f"Flow ID;Label;Scope\n{row['flow_id']};FP;{row['scope'].title()}\n"
        self.run_program("labels", "submit", "-", stdin=sheet)
        self.assertEqual(reasons(self.daemon, beacon("10.0.0.5", 40, 45)), {""})
        self.assertEqual(self.json("activities")["activities"][0]["answer"], "benign")
        self.run_program("labels", "retract", row["flow_id"])
        self.assertEqual(reasons(self.daemon, beacon("10.0.0.5", 45, 50)), {"beacon"})

    def test_a_label_without_a_scope_decides_no_other_flow(self):
        score(self.daemon, beacon("10.0.0.5"))
        flow_id = question_about(self.daemon, "10.0.0.5").flow_id
        answer(self.daemon, flow_id, BENIGN, answer_pb2.SCOPE_UNSPECIFIED)
        self.assertEqual(self.daemon.pending(), [])
        self.assertEqual(reasons(self.daemon, beacon("10.0.0.5", 40, 45)), {"beacon"})

    def test_a_scope_that_the_activity_lacks_is_refused(self):
        score(self.daemon, beacon("10.0.0.5"))
        sheet = f"flow_id,label,scope\n{question_about(self.daemon, '10.0.0.5').flow_id},attack,"
        self.assert_fails("no name is known", "labels", "submit", "-", stdin=sheet + "name")
        self.assert_fails("flow, activity, peer or", "labels", "submit", "-", stdin=sheet + "all")
        self.assertEqual(self.json("answers")["answers"], [])

    def test_a_reported_activity_alerts_on_its_next_flow_also_after_a_crash(self):
        self.assertEqual(reasons(self.daemon, quiet_channel("10.0.0.7", "192.0.2.9", 0)), {""})
        given = self.report("10.0.0.7", "--scope", "peer")
        self.daemon.kill()
        self.daemon.start()
        for host in ("10.0.0.7", "10.0.0.8"):
            next_flow = quiet_channel(host, "192.0.2.9", 1, 1)
            self.assertEqual(reasons(self.daemon, next_flow), {"answer"})
        until(lambda: len(self.json("incidents", "--severity", "medium")["incidents"]) == 2)
        self.assertEqual(self.json("answers", "retract", given["id"])["state"], "retracted")
        self.assertEqual(reasons(self.daemon, quiet_channel("10.0.0.8", "192.0.2.9", 2, 1)), {""})

    def test_settling_an_incident_answers_for_its_findings(self):
        score(self.daemon, beacon("10.0.0.5"))
        question_about(self.daemon, "10.0.0.5")
        self.run_program("incidents", "dismiss", 1)
        self.assertEqual(self.daemon.pending(), [])
        self.assertEqual(reasons(self.daemon, beacon("10.0.0.5", 40, 45)), {""})
        self.run_program("incidents", "reopen", 1)
        self.assertEqual(reasons(self.daemon, beacon("10.0.0.5", 45, 50)), {"beacon"})
        self.run_program("incidents", "confirm", 1)
        states = [(a["label"], a["state"]) for a in self.json("answers")["answers"]]
        self.assertEqual(states, [("attack", "in_force"), ("benign", "retracted")])

    def test_an_attack_that_is_reported_after_a_dismissal_opens_an_incident(self):
        score(self.daemon, beacon("10.0.0.5"))
        until(lambda: self.json("incidents")["incidents"])
        self.run_program("incidents", "dismiss", 1)
        self.report("10.0.0.5")
        score(self.daemon, beacon("10.0.0.5", 40, 41))
        until(lambda: self.json("incidents", "--state", "open")["incidents"])

    def test_a_harmless_scan_excuses_no_other_scan(self):
        def sweep(network, port, hour):
            unanswered = flow_pb2.OUTCOME_UNANSWERED
            return [flow("10.0.0.5", f"{network}.{n}", port, 3600 * hour + n, unanswered)
                    for n in range(1, 250)]

        score(self.daemon, sweep("10.1.1", 9100, 0))
        [scan] = self.daemon.pending()
        answer(self.daemon, scan.flow_id, BENIGN)
        self.assertEqual(score(self.daemon, sweep("10.1.2", 9100, 1))[-1].reason, "")
        self.assertEqual(score(self.daemon, sweep("192.0.2", 23, 2))[-1].reason, "sweep")

    def test_a_model_is_learnt_probed_and_then_catches_the_same_elsewhere(self):
        score(self.daemon, browsing(0, 1) + quiet_channel("10.0.0.7", "192.0.2.9", 0))
        self.daemon.pending()
        self.report("10.0.0.7")
        until(lambda: "disagree" in self.daemon.status().learning.waiting_for)
        self.assertEqual(reasons(self.daemon, quiet_channel("10.0.0.8", "192.0.2.77", 1)), {""})
        score(self.daemon, browsing(3, 2))
        probe = question_about(self.daemon, "10.0.0.8")
        self.assertEqual(probe.purpose, label_pb2.PURPOSE_PROBE)
        answer(self.daemon, probe.flow_id, ATTACK)
        self.daemon.kill()
        self.daemon.start()
        learning = self.json("learning")
        self.assertEqual(learning["model_version"], 1)
        self.assertEqual(learning["proposals"][0]["state"], "committed")
        elsewhere = quiet_channel("10.0.0.9", "192.0.2.99", 4)
        self.assertEqual(reasons(self.daemon, elsewhere), {"model"})
        self.assertEqual(reasons(self.daemon, browsing(5, 3)), {""})
        self.run_program("learning", "rollback")
        self.assertEqual(reasons(self.daemon, quiet_channel("10.0.0.10", "192.0.2.5", 6)), {""})


class StoredFormatTest(Case):
    def test_what_format_3_stored_opens_whole(self):
        (self.folder / "state").mkdir()
        shutil.copy(Path(__file__).parent / "fixtures/format-3.db", self.folder / "state/state.db")
        daemon = self.start(policy=None)
        [incident] = self.json("incidents")["incidents"]
        self.assertEqual((incident["host"], incident["notes"][0]["text"]), ("10.0.0.5", "seen"))
        self.assertIn("feed", self.run_program("indicators").stdout)
        self.assertEqual(reasons(daemon, quiet_channel("10.0.0.7", "192.0.2.9", 4)), {"answer"})
        self.assertEqual(reasons(daemon, quiet_channel("10.0.0.9", "192.0.2.99", 4)), {"model"})
        self.assertEqual(score(daemon, beacon("10.0.0.6", 15, 25))[-1].reason, "beacon")


class FleetAnswersTest(FleetCase):
    def test_an_answer_at_the_coordinator_acts_at_every_sensor(self):
        self.start_nats()
        coordinator = self.start_coordinator(None, policy="auto")
        a, b = self.start_sensor("a"), self.start_sensor("b")
        score(a, beacon("10.0.0.5"))
        flow_id = question_about(coordinator, "10.0.0.5").flow_id
        answer(coordinator, flow_id, ATTACK, answer_pb2.SCOPE_PEER)
        until(lambda: score(b, beacon("10.9.0.1", 0, 1))[0].reason == "answer")


@needs_data
class SiteReplayTest(Case):
    def replay(self, *flags):
        site = DATA / "data/timelines/site.conn.log.gz"
        return self.json("replay", site, "--home=10.20.0.0/16", "--set=labels.per_day=40", *flags)

    def test_forty_late_answers_a_day_beat_the_behaviours_alone(self):
        result = self.replay("--answer-delay", "1h")
        self.assertGreaterEqual(result["host_recall"], 0.72)
        self.assertLessEqual(result["fpr"], 0.005)
        self.assertLessEqual(result["labels"], 125)
        self.assertLessEqual(result["false_incidents"], 1)

    def test_wrong_answers_do_not_slide_into_false_alerts(self):
        self.assertLess(self.replay("--answer-delay", "1h", "--answer-errors", "0.1")["fpr"], 0.01)


if __name__ == "__main__":
    unittest.main()
