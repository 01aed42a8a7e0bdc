"""A sweep that crosses several sensors of a fleet."""

import unittest

from driftgate.v1 import flow_pb2, flow_service_pb2
from fleet import FleetCase
from harness import until
from incidents_test import SCHEMA, flow


def attempts(host, branch, count, outcome=flow_pb2.OUTCOME_UNANSWERED):
    return [flow(host, f"10.{branch}.0.{n + 1}", 445, n, outcome) for n in range(count)]


class SplitSweepTest(FleetCase):
    def test_the_coordinator_finds_what_no_sensor_can_and_repeats_nothing(self):
        self.start_nats()
        self.start_coordinator(None)
        self.run_program("suppressions", "add", "--kind", "sweep", "--src", "10.0.0.8")
        for branch in (1, 2, 3):
            sensor = self.start_sensor(f"branch-{branch}")
            flows = attempts("10.0.0.8", branch, 9)
            flows += attempts("10.0.0.6", branch, 9, flow_pb2.OUTCOME_ANSWERED)
            flows += attempts("10.0.0.7", branch, 30 if branch == 1 else 9)
            flows += attempts("10.0.0.5", branch, 9)
            request = flow_service_pb2.ScoreFlowsRequest(schema=SCHEMA, flows=flows)
            [reply] = sensor.flows.ScoreFlows(iter([request]))
            self.assertFalse(any(verdict.alert for verdict in reply.verdicts[-9:]))
            sensor.stop()

        def sweeps():
            incidents = self.json("incidents")["incidents"]
            return {
                each["host"]: [f["summary"] for f in each["findings"] if f["kind"] == "sweep"]
                for each in incidents
            }

        until(lambda: sweeps().get("10.0.0.5"))
        found = {host: said for host, said in sweeps().items() if said}
        self.assertEqual(sorted(found), ["10.0.0.5", "10.0.0.7"])
        self.assertRegex(found["10.0.0.5"][0], "27 home addresses.* 3 sensors each saw a part")
        self.assertEqual(["each saw" in said for said in found["10.0.0.7"]], [False])


if __name__ == "__main__":
    unittest.main()
