"""Runs the real programs, and talks to the daemon through stubs generated from proto/."""

import csv
import gzip
import json
import os
import queue
import random
import signal
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from contextlib import ExitStack
from pathlib import Path

import grpc
from driftgate.v1 import flow_pb2, label_pb2, proposal_pb2
from driftgate.v1 import flow_service_pb2, flow_service_pb2_grpc
from driftgate.v1 import label_service_pb2, label_service_pb2_grpc
from driftgate.v1 import model_service_pb2, model_service_pb2_grpc

BIN = Path(os.environ["DRIFTGATE_BIN"])
DATA = Path(os.environ.get("DRIFTGATE_TEST_DATA", "/nonexistent"))
# Only a hung program takes this long.
TIMEOUT = 120

needs_data = unittest.skipUnless(DATA.is_dir(), "DRIFTGATE_TEST_DATA is not set")


def synthetic_rows(count, seed, new_attack=False):
    """Benign rows lie around the origin; the known attack stands out in a, the new one in b."""
    draw = random.Random(seed)
    rows = []
    for _ in range(count):
        attack = draw.random() < 0.5
        row = {name: draw.gauss(0, 1) for name in "abc"}
        row["a"] += (-1.5 if new_attack else 4) * attack
        row["b"] += (3.5 if new_attack else 0) * attack
        rows.append({**row, "Label": "ATTACK" if attack else "BENIGN"})
    return rows


def shuffled_pool(name):
    with gzip.open(DATA / "data/pools" / f"{name}.csv.gz", "rt") as file:
        rows = list(csv.DictReader(file))
    random.Random(1).shuffle(rows)
    return rows


def batch_of(rows):
    names = [name for name in rows[0] if name != "Label"]
    flows = [flow_pb2.Flow(numbers=[float(row[name]) for name in names]) for row in rows]
    schema = flow_pb2.FeatureSchema(numbers=names)
    return flow_service_pb2.ScoreFlowsRequest(schema=schema, flows=flows)


def until(condition):
    """Asks again and again, each time by a call that takes a while, and returns the first yes."""
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
    return result


def free_ports(count, kind=socket.SOCK_STREAM):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.socket(socket.AF_INET, kind)) for _ in range(count)]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return [probe.getsockname()[1] for probe in probes]


class Inbox:
    """A datagram socket that is always being read, as systemd's and syslog's are."""

    def __init__(self, path):
        self.path = str(path)
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(self.path)
        self.messages = queue.Queue()
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        while message := self.socket.recv(1 << 16):
            self.messages.put(message.decode())

    def wait_for(self, start=""):
        while not (message := self.messages.get(timeout=TIMEOUT)).startswith(start):
            pass
        return message

    def close(self):
        self.socket.shutdown(socket.SHUT_RD)
        self.reader.join()
        self.socket.close()


class Daemon:
    """A driftgated process. Like systemd, it learns of readiness through NOTIFY_SOCKET."""

    def __init__(self, folder, *arguments):
        self.state = folder / "state"
        self.address = f"unix:{self.state}/api.sock"
        self.arguments = arguments
        self.log = folder / "log"
        self.notices = Inbox(folder / "notify")
        self.truth = {}
        self.start()

    def start(self):
        with open(self.log, "a") as log:
            self.process = subprocess.Popen(
                [BIN / "driftgated", "--state-dir", self.state, *self.arguments],
                env={**os.environ, "NOTIFY_SOCKET": self.notices.path},
                stderr=log,
            )
        self.notices.wait_for("READY=1")
        self.channel = grpc.insecure_channel(self.address, [("grpc.use_local_subchannel_pool", 1)])
        self.flows = flow_service_pb2_grpc.FlowServiceStub(self.channel)
        self.labels = label_service_pb2_grpc.LabelServiceStub(self.channel)
        self.models = model_service_pb2_grpc.ModelServiceStub(self.channel)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.channel.close()

    def stop(self):
        self.channel.close()
        self.process.terminate()
        assert self.notices.wait_for(("STOPPING=1", "RELOADING=1")) == "STOPPING=1"
        assert self.process.wait(TIMEOUT) == 0

    def reload(self):
        self.process.send_signal(signal.SIGHUP)
        self.notices.wait_for("RELOADING=1")
        self.notices.wait_for("READY=1")

    def close(self):
        self.kill()
        self.notices.close()

    def status(self):
        return self.models.GetStatus(model_service_pb2.GetStatusRequest())

    def send(self, rows):
        """Scores rows without their labels, which are kept for answering."""
        batches = (batch_of(rows[at : at + 256]) for at in range(0, len(rows), 256))
        verdicts = [v for reply in self.flows.ScoreFlows(batches) for v in reply.verdicts]
        for verdict, row in zip(verdicts, rows, strict=True):
            attack = row["Label"] == "ATTACK"
            self.truth[verdict.flow_id] = flow_pb2.LABEL_ATTACK if attack else flow_pb2.LABEL_BENIGN
        return verdicts

    def pending(self):
        requests, token = [], ""
        while True:
            page = self.labels.ListLabelRequests(
                label_service_pb2.ListLabelRequestsRequest(page_token=token)
            )
            requests += page.requests
            token = page.next_page_token
            if not token:
                return requests

    def answers(self, requests):
        return [
            label_pb2.LabelSubmission(flow_id=r.flow_id, label=self.truth[r.flow_id])
            for r in requests
        ]

    def submit(self, requests):
        request = label_service_pb2.SubmitLabelsRequest(labels=self.answers(requests), author="py")
        return self.labels.SubmitLabels(request)

    def probe(self):
        return self.labels.GetProbe(label_service_pb2.GetProbeRequest())

    def answer_probe(self):
        probe = self.probe()
        return self.labels.SubmitProbeLabels(
            label_service_pb2.SubmitProbeLabelsRequest(
                proposal_id=probe.proposal_id, labels=self.answers(probe.requests), author="py"
            )
        )

    def await_probe(self, proposal_id=1):
        request = model_service_pb2.WatchEventsRequest(after_sequence=0)
        events = self.models.WatchEvents(request, timeout=TIMEOUT)
        wanted = (proposal_id, proposal_pb2.PROPOSAL_STATE_PROBING)
        next(event for event in events if (event.proposal_id, event.proposal_state) == wanted)
        events.cancel()


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="driftgate-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = {**os.environ, "DRIFTGATE_SERVER": f"unix:{self.folder}/state/api.sock"}

    def run_program(self, *arguments, status=0, program="driftgate", stdin=None):
        result = subprocess.run(
            [BIN / program, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def json(self, *arguments, **options):
        return json.loads(self.run_program(*arguments, "--json", **options).stdout)

    def assert_fails(self, cause, *arguments, status=1, **options):
        self.assertIn(cause, self.run_program(*arguments, status=status, **options).stderr)

    def certify(self, name, names="DNS:localhost,IP:127.0.0.1"):
        """Makes NAME.pem, which is its own authority, and NAME.key."""
        command = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes
            -subj /CN={name} -addext subjectAltName={names} -out {name}.pem -keyout {name}.key"""
        subprocess.run(command.split(), cwd=self.folder, check=True, capture_output=True)
        return self.folder / f"{name}.pem", self.folder / f"{name}.key"

    def write_csv(self, name, rows):
        with open(self.folder / name, "w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)
        return name

    def train(self, rows=None, name="first.model"):
        table = self.write_csv("train.csv", rows or synthetic_rows(3000, seed=1))
        self.run_program("train", table, "--out", name)
        return self.folder / name

    def start(self, *arguments, policy="point"):
        """The paper's loop has fixed stages, which suit most tests. None leaves the default."""
        daemon = Daemon(self.folder, *(["--set", f"policy={policy}"] if policy else []), *arguments)
        self.addCleanup(daemon.close)
        return daemon
