"""The daemon on more cores, beside its training, and with more input than it can take."""

import contextlib
import itertools
import json
import os
import signal
import socket
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from driftgate.v1 import flow_pb2, flow_service_pb2, label_pb2, label_service_pb2
from driftgate.v1 import model_service_pb2
from harness import Case, batch_of, free_ports, synthetic_rows, until
from sources_test import RECORD, TEMPLATE, SourceCase, netflow9, zeek_lines


class Cores(SourceCase):
    def on_one_core_and_on_all(self, *settings):
        """Yields a new daemon for each. It inherits this thread's cores."""
        cores = os.sched_getaffinity(0)
        if len(cores) == 1:
            self.skipTest("there is one core")
        self.addCleanup(os.sched_setaffinity, 0, cores)
        home = self.folder
        for allowed in ({min(cores)}, cores):
            os.sched_setaffinity(0, allowed)
            self.folder = home / str(len(allowed))
            self.folder.mkdir()
            yield self.serve(*settings, model=home / "first.model")

    def test_a_stream_gets_the_verdicts_of_score_in_order(self):
        self.train()
        table = self.folder / self.write_csv("flows.csv", synthetic_rows(15_000, seed=2))

        def verdicts(*command):
            self.run_program(*command, table, "--verdicts", "verdicts")
            lines = map(json.loads, (self.folder / "verdicts").read_text().splitlines())
            return [(line["source_id"], line["score"], line["alert"]) for line in lines]

        offline = verdicts("score", "--model", "first.model")
        self.assertEqual(len(offline), 15_000)
        for daemon in self.on_one_core_and_on_all():
            self.assertTrue(verdicts("send", "--server", daemon.address) == offline)

    def test_a_followed_log_gives_the_same_features_and_verdicts_in_order(self):
        self.synthesize("counters.v1+hosts")
        self.append("conn.log", zeek_lines(1, 10_000))
        results = []
        for daemon in self.on_one_core_and_on_all(f"follow.paths={self.folder}/conn.log"):
            self.await_source(daemon, 0, lambda source: source.flows == 10_000)
            results.append(self.stop(daemon))
        self.assertEqual([flow["dest_port"] for flow in results[1]], list(range(1, 10_001)))
        self.assertTrue(results[0] == results[1])


class Streams(Case):
    def test_batches_before_a_garbled_one_are_answered(self):
        daemon = self.start("--model", self.train())
        good = batch_of(synthetic_rows(100, seed=2)).SerializeToString()
        score = daemon.channel.stream_stream("/driftgate.v1.FlowService/ScoreFlows")
        replies = score(iter([good] * 5 + [good[:-1], good]))
        for _ in range(5):
            reply = flow_service_pb2.ScoreFlowsResponse.FromString(next(replies))
            self.assertEqual(len(reply.verdicts), 100)
        with self.assertRaises(grpc.RpcError) as refusal:
            next(replies)
        self.assertEqual(refusal.exception.code(), grpc.StatusCode.INVALID_ARGUMENT)
        self.assertEqual(daemon.status().flows, 500)

    def test_only_training_and_the_history_run_at_a_lower_priority(self):
        daemon = self.start("--model", self.train())
        daemon.send(synthetic_rows(2048, seed=2))
        until(lambda: daemon.status().windows == 8)
        daemon.models.Retrain(model_service_pb2.RetrainRequest())
        daemon.submit(daemon.pending())
        daemon.await_probe()
        usual = os.getpriority(os.PRIO_PROCESS, daemon.process.pid)
        if usual == 19:
            self.skipTest("there is no lower priority")
        lowered = 0
        for thread in Path(f"/proc/{daemon.process.pid}/task").iterdir():
            with contextlib.suppress(ProcessLookupError):
                lowered += os.getpriority(os.PRIO_PROCESS, int(thread.name)) > usual
        self.assertEqual(lowered, 2)


class Overload(SourceCase):
    def label_a_flow(self, daemon):
        request = until(daemon.pending)[0]
        label = label_pb2.LabelSubmission(flow_id=request.flow_id, label=flow_pb2.LABEL_BENIGN)
        daemon.labels.SubmitLabels(label_service_pb2.SubmitLabelsRequest(labels=[label]))

    def test_a_client_that_never_pauses_loses_nothing_and_shuts_nobody_out(self):
        # Each batch closes more windows than may wait for the store.
        daemon = self.start("--model", self.train(), policy=None)
        batch = batch_of(synthetic_rows(20 * 256, seed=2)).SerializeToString()
        score = daemon.channel.stream_stream("/driftgate.v1.FlowService/ScoreFlows")
        enough = threading.Event()
        self.addCleanup(enough.set)
        replies = score(itertools.takewhile(lambda _: not enough.is_set(), itertools.repeat(batch)))
        with ThreadPoolExecutor() as pool:
            answered = pool.submit(sum, (20 * 256 for _ in replies))
            try:
                for labels in range(1, 4):
                    self.label_a_flow(daemon)
                    self.assertEqual(daemon.status().labels, labels)
            finally:
                enough.set()
        until(lambda: daemon.status().windows == answered.result() // 256)
        status = daemon.status()
        self.assertEqual((status.flows, status.windows_lost), (answered.result(), 0))

    def test_the_collector_counts_each_datagram_that_it_drops(self):
        self.synthesize()
        (port,) = free_ports(1, socket.SOCK_DGRAM)
        daemon = self.serve(f"netflow.listen=127.0.0.1:{port}", "netflow.pair_seconds=0.01")
        self.send_udp(port, TEMPLATE)
        # More than the largest buffer that the collector can be given, while it reads none.
        padded, sent = RECORD + netflow9(2, bytes(30_000))[20:], 2000
        daemon.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, daemon.process.pid, os.WSTOPPED)
        for _ in range(sent):
            self.send_udp(port, padded)
        daemon.process.send_signal(signal.SIGCONT)

        def dropped(source):
            return sum(skip.count for skip in source.skipped if skip.reason == "kernel_drop")

        source = self.await_source(daemon, 0, lambda s: s.flows + dropped(s) >= sent)
        self.assertEqual(source.flows + dropped(source), sent)
        self.assertGreater(min(source.flows, dropped(source)), 0)


if __name__ == "__main__":
    unittest.main()
