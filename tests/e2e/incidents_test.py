"""Incidents in a daemon that starts with nothing, and what people do with them."""

import gzip
import json
import os
import random
import unittest

from driftgate.v1 import flow_pb2, flow_service_pb2
from harness import DATA, Case, needs_data, until

FORGED_SOURCES = int(os.environ.get("DRIFTGATE_FORGED_SOURCES", 100_000))
SCHEMA = flow_pb2.FeatureSchema(numbers=["a"])


def flow(client, server, port, second, outcome=flow_pb2.OUTCOME_ANSWERED, size=2500):
    answered = outcome == flow_pb2.OUTCOME_ANSWERED
    return flow_pb2.Flow(
        src_ip=client, src_port=32768 + second % 30000, dest_ip=server, dest_port=port, proto=6,
        start={"seconds": 1767571200 + second}, outcome=outcome, numbers=[second % 7],
        packets_fwd=9 if answered else 1, packets_bwd=9 if answered else 0,
        bytes_fwd=size if answered else 40, bytes_bwd=size if answered else 0,
    )


def beacon(host, first=0, last=40):
    return [flow(host, "198.51.100.7", 4444, 30 * n) for n in range(first, last)]


class IncidentsTest(Case):
    def serve(self, *settings):
        self.file = self.folder / "alerts.json"
        flags = [part for one in (f"alerts.file={self.file}", *settings) for part in ("--set", one)]
        self.daemon = self.start(*flags, policy=None)

    def score(self, flows, **fields):
        request = flow_service_pb2.ScoreFlowsRequest(schema=SCHEMA, flows=flows, **fields)
        return list(self.daemon.flows.ScoreFlows(iter([request])))[0].verdicts

    def incidents(self, *flags):
        return self.json("incidents", *flags)["incidents"]

    def alerts(self):
        return [json.loads(line) for line in self.file.read_text().splitlines()]

    def crash(self):
        self.daemon.kill()
        self.daemon.start()

    @needs_data
    def test_a_followed_bot_is_named_in_a_few_lines_as_hunt_names_it(self):
        log = self.folder / "conn.log"
        packed = DATA / "data/timelines/mirai-34.conn.log.gz"
        log.write_bytes(gzip.decompress(packed.read_bytes()))
        self.serve(f"follow.paths={log}")
        hunted = self.json("hunt", log)
        until(lambda: self.daemon.status().flows == hunted["flows"])
        self.crash()
        until(lambda: self.incidents() == hunted["incidents"])
        self.daemon.stop()
        lines = {alert["driftgate"]["alert_id"]: alert for alert in self.alerts()}
        self.assertIn(len(lines), range(1, 21))
        hosts = {alert["driftgate"]["incident"]["host"] for alert in lines.values()}
        self.assertEqual(hosts, {"192.168.1.195"})

    def test_what_a_slow_behaviour_has_gathered_survives_a_crash(self):
        self.serve()
        self.assertFalse(any(verdict.alert for verdict in self.score(beacon("10.0.0.5", 0, 15))))
        self.crash()
        self.assertEqual(self.score(beacon("10.0.0.5", 15, 25))[-1].reason, "beacon")
        [incident] = self.incidents()
        self.assertEqual(incident["findings"][0]["flows"], 25)
        self.daemon.stop()
        [alert] = self.alerts()
        self.assertEqual(alert["alert"]["signature_id"], 1990006)
        self.assertEqual((alert["src_ip"], alert["dest_port"]), ("10.0.0.5", 4444))
        documented = {"count", "start", "end", "dest_hosts", "dest_ports", "grouping", "score"}
        self.assertLessEqual(documented | {"flow_id", "features"}, set(alert["driftgate"]))

    def test_a_batch_that_is_sent_again_after_a_crash_counts_once(self):
        self.serve()
        first = self.score(beacon("10.0.0.5"), batch_id="1")
        self.crash()
        again = self.score(beacon("10.0.0.5"), batch_id="1")
        self.assertEqual([each.flow_id for each in again], [each.flow_id for each in first])
        self.assertEqual(self.daemon.status().flows, 40)

    def test_people_assign_annotate_and_settle_an_incident(self):
        self.serve()
        other = [flow("10.0.0.6", "192.0.2.9", 6667, 9 * n, 1) for n in range(60)]
        self.score(beacon("10.0.0.5") + other)
        self.run_program("incidents", "assign", 1, "kim", "--author", "ana")
        self.run_program("incidents", "note", 1, "asked its user\x1b[2J")
        self.run_program("incidents", "dismiss", 2, "--note", "a test box")
        self.assert_fails("no incident 9", "incidents", "confirm", 9)
        self.assert_fails("unknown severity", "incidents", "--severity", "dire", status=2)
        self.crash()
        self.assertNotIn("\x1b", self.run_program("incidents", 1).stdout)
        [open_one] = self.incidents(
            "--state", "OPEN", "--severity", "medium", "--host", "10.0.0.0/8"
        )
        self.assertEqual(open_one["owner"], "kim")
        self.assertEqual([note["action"] for note in open_one["notes"]], ["assigned to kim", ""])
        self.assertEqual(self.incidents("--from", "2030-01-01T00:00Z"), [])
        self.assertEqual(self.daemon.status().incidents.medium, 1)

    def test_a_suppression_may_name_a_kind(self):
        self.serve()
        self.assert_fails("unknown kind", "suppressions", "add", "--kind", "bacon")
        self.run_program("suppressions", "add", "--kind", "Beacon", "--src", "10.0.0.5")
        self.run_program("suppressions", "add", "--kind", "sweep")
        self.score(beacon("10.0.0.5") + beacon("10.0.0.6"))
        self.assertEqual([each["host"] for each in self.incidents()], ["10.0.0.6"])

    def test_forged_sources_bury_no_attacker(self):
        self.serve("network.max_activities=8192" if FORGED_SOURCES < 10**6 else "seed=1")
        draw = random.Random(1)

        def batches():
            for n in range(FORGED_SOURCES // 500):
                flows = [flow("203.0.113.9", "10.0.0.22", 22, n)] if n < 100 else []
                for _ in range(500):
                    # Half claim to come from home, and each may seem to be answered.
                    first = draw.choice([10, draw.randrange(11, 100)])
                    source = ".".join(map(str, [first, *draw.randbytes(3)]))
                    flows.append(flow(source, "10.0.0.80", 80, n, draw.choice([1, 1, 3]), 44))
                yield flow_service_pb2.ScoreFlowsRequest(schema=SCHEMA, flows=flows)

        for _ in self.daemon.flows.ScoreFlows(batches()):
            pass
        found = {
            each["host"]: {finding["kind"] for finding in each["findings"]}
            for each in self.incidents("--severity", "medium")
        }
        self.assertEqual(set(found), {"10.0.0.22", "10.0.0.80"})
        self.assertEqual((found["10.0.0.22"], "flood" in found["10.0.0.80"]), ({"guessing"}, True))
        self.assertGreater(sum(table.evicted for table in self.daemon.status().detection.tables), 0)
        with open(f"/proc/{self.daemon.process.pid}/status") as status:
            peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        print(f"{FORGED_SOURCES} forged sources: {peak // 1024} MB at most")
        self.assertLess(peak, 256 * 1024)


if __name__ == "__main__":
    unittest.main()
