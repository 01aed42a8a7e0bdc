"""Real NATS servers on loopback, and daemons around them."""

import json
import random
import re
import shutil
import socket
import subprocess

from harness import TIMEOUT, Case, Daemon, free_ports, synthetic_rows, until

NATS_SERVER = shutil.which("nats-server") or "/usr/sbin/nats-server"


def wide_rows(count, seed):
    """Noise does not compress, so a few of these fill a message."""
    draw = random.Random(seed)
    noise = [f"n{number}" for number in range(100)]
    return [{**row, **{n: draw.random() for n in noise}} for row in synthetic_rows(count, seed)]


class NatsServer:
    def __init__(self, folder, port, *arguments):
        folder.mkdir(exist_ok=True)
        self.folder, self.port, self.arguments = folder, port, arguments
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [NATS_SERVER, *map(str, self.arguments)], stderr=subprocess.PIPE, text=True
        )
        said = ""
        while "Server is ready" not in said:
            line = self.process.stderr.readline()
            assert line, said
            said += line
        with open(self.folder / "log", "a") as log:
            self.logger = subprocess.Popen("cat", stdin=self.process.stderr, stdout=log)
        self.process.stderr.close()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.logger.wait()


class NatsClient:
    """Enough of the protocol to stand in for another program, or for a meddler."""

    def __init__(self, port, inbox="_INBOX.test", tls=None, **credentials):
        self.socket = socket.create_connection(("127.0.0.1", port), TIMEOUT)
        with self.socket.makefile("rb") as greeting:
            greeting.readline()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname="localhost")
        self.lines = self.socket.makefile("rb")
        self.inbox = inbox
        options = json.dumps({"verbose": False, **credentials})
        self.socket.sendall(f"CONNECT {options}\r\nSUB {inbox} 1\r\n".encode())

    def request(self, subject, data=b""):
        """Returns the reply, or raises the server's objection."""
        head = f"PUB {subject} {self.inbox} {len(data)}\r\n".encode()
        self.socket.sendall(head + data + b"\r\n")
        while (line := self.lines.readline()).startswith((b"INFO", b"PING")):
            self.socket.sendall(b"PONG\r\n")
        if not line.startswith(b"MSG"):
            raise PermissionError(line.decode())
        return json.loads(self.lines.read(int(line.split()[-1]) + 2))

    def close(self):
        self.lines.close()
        self.socket.close()


class FleetCase(Case):
    def setUp(self):
        super().setUp()
        self.truth = {}
        self.run_program("fleet", "keygen", "--out", "fleet.key")

    def tearDown(self):
        """Warnings tell why a test that waited in vain did."""
        for log in sorted(self.folder.glob("**/log")):
            for line in re.findall(r"(?:warning|error): .*", log.read_text())[-8:]:
                print(f"{self._testMethodName}: {log.parent.name}: {line}")

    def start_nats(self, configuration=""):
        (port,) = free_ports(1)
        path = self.folder / "nats.conf"
        path.write_text(
            f'listen: "127.0.0.1:{port}"\njetstream {{ store_dir: "{self.folder}/nats" }}\n'
            + configuration
        )
        self.nats = NatsServer(self.folder / "nats", port, "--config", path)
        self.addCleanup(self.nats.kill)
        self.common = {"nats.servers": f"nats://127.0.0.1:{port}"}

    def client(self, port=None, **options):
        client = NatsClient(port or self.nats.port, **options)
        self.addCleanup(client.close)
        return client

    def flags(self, settings):
        settings = {**self.common, **settings}
        return [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]

    def coordinator_flags(self, settings=None):
        own = {"role": "coordinator", "fleet.signing_key": self.folder / "fleet.key"}
        return self.flags({**own, "fleet.stream_megabytes": 64, **(settings or {})})

    def start_coordinator(self, model, settings=None, *flags, policy="point"):
        first = ["--model", model] if model else []
        self.coordinator = self.start(
            *first, *flags, *self.coordinator_flags(settings), policy=policy
        )
        self.coordinator.truth = self.truth
        return self.coordinator

    def start_sensor(self, name, settings=None):
        (self.folder / name).mkdir(exist_ok=True)
        own = {"role": "sensor", "fleet.sensor": name}
        own["fleet.trusted_keys"] = self.folder / "fleet.key.pub"
        sensor = Daemon(self.folder / name, *self.flags({**own, **(settings or {})}))
        self.addCleanup(sensor.close)
        sensor.truth = self.truth
        return sensor

    def report(self, sensor):
        return sensor.status().fleet.sensors[0].report

    def seen(self):
        """The sensors, as the coordinator has them."""
        return {sensor.name: sensor for sensor in self.coordinator.status().fleet.sensors}

    def await_version(self, version, *sensors):
        for sensor in sensors:
            until(lambda: sensor.status().incumbent.version == version)

    def await_flows(self, flows):
        until(lambda: self.coordinator.status().flows >= flows)
        self.assertEqual(self.coordinator.status().flows, flows)
