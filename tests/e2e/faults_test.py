"""Kills at random moments, a full disk and a damaged store. The long form: DRIFTGATE_KILLS=200."""

import ctypes
import hashlib
import itertools
import os
import queue
import random
import sqlite3
import subprocess
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import grpc
from driftgate.internal import bundle_pb2
from driftgate.v1 import flow_pb2, label_pb2, label_service_pb2, model_service_pb2
from driftgate.v1 import proposal_pb2, status_pb2
from fleet import FleetCase
from harness import TIMEOUT, Case, batch_of, synthetic_rows, until


class RandomKillTest(Case):
    def setUp(self):
        super().setUp()
        self.daemon = self.start("--model", self.train(), "--set", "window.flows=64", policy=None)
        self.run_program("models", "import", self.train(synthetic_rows(600, seed=9), "other.model"))
        self.run_program("reject")
        self.batches = [batch_of(synthetic_rows(64, seed, seed > 4)) for seed in range(10)]
        # What the daemon has acknowledged, and what each version made of one batch.
        self.labels, self.events, self.scores = {}, {}, {}
        self.promotions = 0

    def score(self, batch):
        return next(self.daemon.flows.ScoreFlows(iter([batch]))).verdicts

    def ingest(self, draw):
        self.score(draw.choice(self.batches))

    def label(self, draw):
        asked = [request.flow_id for request in self.daemon.pending()[:4]]
        volunteered = draw.choice(self.score(draw.choice(self.batches))).flow_id
        answers = {
            flow_id: draw.choice([flow_pb2.LABEL_BENIGN, flow_pb2.LABEL_ATTACK])
            for flow_id in {*asked, volunteered} - set(self.labels)
        }
        labels = [label_pb2.LabelSubmission(flow_id=f, label=label) for f, label in answers.items()]
        request = label_service_pb2.SubmitLabelsRequest(labels=labels, allow_partial=True)
        rejected = {r.index for r in self.daemon.labels.SubmitLabels(request).receipt.rejections}
        self.labels.update(pair for at, pair in enumerate(answers.items()) if at not in rejected)

    def promote(self, draw):
        version = 2 if self.daemon.status().incumbent.version == 1 else 1
        actor = proposal_pb2.Actor(reason=str(draw.random()))
        try:
            result = self.daemon.models.Promote(
                model_service_pb2.PromoteRequest(actor=actor, version=version)
            )
        except grpc.RpcError as error:
            # A probation may have rolled back to that version meanwhile.
            if error.code() != grpc.StatusCode.FAILED_PRECONDITION:
                raise
            return
        self.events.update((event.sequence, event) for event in result.events)
        self.promotions += 1

    def work_until_killed(self, seed):
        """Each kind of work has a thread. The kill comes after some step of one, amid the rest."""
        kinds, chance = (self.ingest, self.label, self.promote), random.Random(seed)
        last = chance.choice(kinds), chance.randrange(10)
        killed = threading.Event()

        def work(step):
            draw = random.Random(f"{seed} {step.__name__}")
            try:
                for number in itertools.count():
                    step(draw)
                    if (step, number) == last:
                        killed.set()
                        self.daemon.process.kill()
            except grpc.RpcError:
                if not killed.is_set():
                    self.daemon.process.kill()
                    raise

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(work, kinds, timeout=TIMEOUT))
        self.daemon.kill()

    def check_labels(self):
        stored, request = {}, label_service_pb2.ListLabelsRequest(page_size=200)
        while True:
            page = self.daemon.labels.ListLabels(request)
            stored.update((entry.verdict.flow_id, entry.label) for entry in page.flows)
            request.page_token = page.next_page_token
            if not request.page_token:
                break
        self.assertEqual(self.labels.items() - stored.items(), set())

    def check_incumbent(self):
        # So that no training that was started again changes the incumbent during the check.
        self.daemon.models.Freeze(model_service_pb2.FreezeRequest())
        request = model_service_pb2.WatchEventsRequest(after_sequence=0, stop_at_end=True)
        log = {event.sequence: event for event in self.daemon.models.WatchEvents(request)}
        self.assertEqual({sequence: log.get(sequence) for sequence in self.events}, self.events)
        incumbent = self.daemon.status().incumbent
        self.assertEqual(incumbent.version, log[max(log)].incumbent_version)

        pieces = self.daemon.models.ExportModel(model_service_pb2.ExportModelRequest())
        bundle = bundle_pb2.BundleEnvelope.FromString(b"".join(p.chunk for p in pieces)[8:])
        self.assertEqual(hashlib.sha256(bundle.payload).hexdigest(), incumbent.checksum)
        verdicts = self.score(self.batches[0])
        self.assertEqual({verdict.model_version for verdict in verdicts}, {incumbent.version})
        scores = [verdict.score for verdict in verdicts]
        self.assertEqual(self.scores.setdefault(incumbent.version, scores), scores)
        self.daemon.models.Unfreeze(model_service_pb2.UnfreezeRequest())

    def test_no_acknowledged_label_or_promotion_is_lost(self):
        kills = int(os.environ.get("DRIFTGATE_KILLS", 10))
        for seed in range(kills):
            self.work_until_killed(seed)
            self.daemon.start()
            self.check_labels()
            self.check_incumbent()
        self.assertGreater(min(len(self.labels), self.promotions), kills)
        print(f"{kills} kills kept {len(self.labels)} labels and {self.promotions} promotions")


class DiskTest(FleetCase):
    def mount_small_disk(self, name="state"):
        """In a mount namespace of this process's own."""
        libc, mounts = ctypes.CDLL(None), 0x20000
        if libc.unshare(mounts) != 0:
            self.skipTest("a mount namespace needs CAP_SYS_ADMIN")
        disk = self.folder / name
        disk.mkdir(parents=True)
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
        self.addCleanup(subprocess.run, ["umount", disk], check=True)
        return disk

    def test_a_full_disk_refuses_writes_and_the_daemon_recovers(self):
        disk = self.mount_small_disk()
        alerts = f"--set=alerts.file={disk}/alerts.json"
        daemon = self.start("--model", self.train(), alerts, "--set=alerts.group_seconds=1")
        daemon.send(synthetic_rows(1024, seed=2, new_attack=True))
        pending = daemon.pending()
        with suppress(OSError), open(disk / "filler", "wb") as filler:
            filler.write(bytes(16 << 20))

        with self.assertRaisesRegex(grpc.RpcError, "its disk is full") as refused:
            daemon.submit(pending)
        self.assertEqual(refused.exception.code(), grpc.StatusCode.RESOURCE_EXHAUSTED)
        self.assert_fails("its disk is full", "freeze")
        self.assert_fails("its disk is full", "tokens", "create", "soar", "--role", "analyst")
        self.assert_fails("its disk is full", "backup", "backup")
        self.assertEqual(len(daemon.send(synthetic_rows(8192, seed=3, new_attack=True))), 8192)
        named = batch_of(synthetic_rows(8, seed=4))
        named.batch_id = "1"
        # The client stays for the answer to its named batch, and so keeps the daemon reading.
        batches = queue.Queue()
        for batch in (batch_of(synthetic_rows(8, seed=5)), named):
            batches.put(batch)
        with self.assertRaisesRegex(grpc.RpcError, "its disk is full"):
            list(daemon.flows.ScoreFlows(iter(batches.get, None)))
        batches.put(None)
        until(lambda: "No space left" in daemon.status().outputs[0].problem)
        status = daemon.status()
        self.assertEqual((status.labels, status.frozen, status.windows_lost), (0, False, 0))
        self.assertIn("its disk is full", status.store_error)

        (disk / "filler").unlink()
        daemon.submit(pending)
        daemon.await_probe()
        daemon.answer_probe()
        until(lambda: daemon.status().outputs[0].written)
        until(lambda: daemon.status().windows == 36)
        self.assertEqual(len(next(daemon.flows.ScoreFlows(iter([named]))).verdicts), 8)
        self.assertEqual(daemon.status().store_error, "")
        daemon.kill()
        daemon.start()
        status = daemon.status()
        self.assertEqual((status.incumbent.version, status.labels), (2, len(pending) + 32))
        self.assertEqual(status.state, status_pb2.DAEMON_STATE_MONITORING)
        self.assertEqual(status.flows, 1024 + 8192 + 16)

    def test_what_a_sensor_saw_while_its_disk_was_full_reaches_the_coordinator(self):
        disk = self.mount_small_disk("edge/state")
        self.start_nats()
        self.start_coordinator(self.train())
        sensor = self.start_sensor("edge")
        self.await_version(1, sensor)
        with suppress(OSError), open(disk / "filler", "wb") as filler:
            filler.write(bytes(16 << 20))
        sensor.send(synthetic_rows(8192, seed=2))
        self.assertIn("its disk is full", sensor.status().store_error)
        (disk / "filler").unlink()
        self.await_flows(8192)

    def test_a_damaged_store_is_reported_and_left_as_it_is(self):
        daemon = self.start("--model", self.train())
        daemon.send(synthetic_rows(1024, seed=2, new_attack=True))
        daemon.stop()
        store, log = daemon.state / "state.db", daemon.state / "state.db-wal"
        with closing(sqlite3.connect(store)) as db:
            [[page]] = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'flows'")
        whole = store.read_bytes()
        daemon.start()
        self.run_program("freeze")
        daemon.kill()
        logged = log.read_bytes()

        for name, damaged in {
            "its header": bytes(100) + whole[100:],
            "one page": whole[: (page - 1) * 4096] + bytes(4096) + whole[page * 4096 :],
            "cut short": whole[: len(whole) // 2],
            "emptied": b"",
        }.items():
            with self.subTest(name):
                store.write_bytes(damaged)
                self.assert_fails("is damaged", "--state-dir", daemon.state, program="driftgated")
                self.assertEqual((store.read_bytes(), log.read_bytes()), (damaged, logged))


if __name__ == "__main__":
    unittest.main()
