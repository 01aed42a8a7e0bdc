"""The daemon's own sources: interfaces, followed logs and the collector."""

import contextlib
import ctypes
import json
import math
import os
import socket
import sqlite3
import struct
import subprocess
import time
import unittest
from contextlib import closing

import grpc
from driftgate.internal import window_pb2
from driftgate.v1 import source_pb2
from harness import TIMEOUT, Case, free_ports, synthetic_rows

TUPLE = ["proto", "src_ip", "src_port", "dest_ip", "dest_port"]
PACKETS = ["packets_fwd", "packets_bwd"]
BYTES = ["bytes_fwd", "bytes_bwd"]
# One window then holds every flow of a test.
KEEP_ALL = ["window.flows=16384", "window.sample_flows=16384", "drift.sample_flows=64"]


def unzstd(frame):
    zstd = ctypes.CDLL("libzstd.so.1")
    size = ctypes.c_size_t(len(frame))
    plain = ctypes.create_string_buffer(zstd.ZSTD_getFrameContentSize(frame, size))
    zstd.ZSTD_decompress(plain, ctypes.c_size_t(len(plain)), frame, size)
    return plain.raw


def values(flow, *key_lists):
    return tuple(flow[key] for keys in key_lists for key in keys)


def zeek_lines(first, count):
    record = {"id.orig_h": "10.0.0.1", "id.orig_p": 40000, "id.resp_h": "10.0.0.2", "proto": "tcp"}
    record |= {"orig_pkts": 2, "orig_ip_bytes": 120, "resp_pkts": 1, "resp_ip_bytes": 60}
    return "".join(
        json.dumps({"ts": 1.7e9 + n, "uid": f"C{n}", "id.resp_p": n, **record}) + "\n"
        for n in range(first, first + count)
    )


def netflow9(set_id, body):
    return struct.pack(">HHIIIIHH", 9, 1, 1000, 1_700_000_000, 0, 0, set_id, 4 + len(body)) + body


TEMPLATE = netflow9(0, struct.pack(">16H", 256, 7, 8, 4, 12, 4, 7, 2, 11, 2, 4, 1, 2, 4, 1, 4))
RECORD = netflow9(256, struct.pack(">IIHHBII", 0x0A000001, 0x0A000009, 40000, 9999, 6, 2, 120))


class SourceCase(Case):
    def synthesize(self, features="counters.v1"):
        """Writes synthetic.pcap and trains first.model on it."""
        self.run_program(
            *"synth --out synthetic.pcap --flows 1200 --minutes 1 --snap-length 1600".split()
        )
        self.run_program(
            *"train synthetic.pcap --label-rules synthetic.rules.toml --out first.model".split(),
            *["--features", features, "--per-class", 200],
        )

    def serve(self, *settings, model="first.model"):
        arguments = [part for setting in [*KEEP_ALL, *settings] for part in ("--set", setting)]
        return self.start(*arguments, *(["--model", self.folder / model] if model else []))

    def await_source(self, daemon, index, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition(source := daemon.status().sources[index]):
            self.assertLess(time.monotonic(), deadline, source)
            time.sleep(0.02)
        return source

    def stop(self, daemon):
        """Returns every flow that the daemon has ever scored."""
        daemon.process.terminate()
        self.assertEqual(daemon.process.wait(TIMEOUT), 0)
        daemon.channel.close()
        with closing(sqlite3.connect(daemon.state / "state.db")) as db:
            rows = db.execute("SELECT * FROM window_records").fetchall()
        return [
            {key: getattr(scored.flow, key) for key in TUPLE + PACKETS + BYTES + ["numbers"]}
            | {"alert": scored.verdict.alert}
            for row in rows
            for sample in window_pb2.Window.FromString(unzstd(row[1])).samples
            if sample.kind == window_pb2.SAMPLE_KIND_ALL
            for scored in sample.flows
        ]

    def read_directly(self):
        self.run_program(*"score synthetic.pcap --model first.model --verdicts direct".split())
        return [json.loads(line) for line in (self.folder / "direct").read_text().splitlines()]

    def tool(self, command):
        done = subprocess.run(
            command.split(), cwd=self.folder, capture_output=True, text=True, timeout=TIMEOUT
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def send_udp(self, port, message):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            sender.sendto(message, ("127.0.0.1", port))

    def append(self, name, text):
        with open(self.folder / name, "a") as file:
            file.write(text)


class Collector(SourceCase):
    def test_softflowds_export_gives_the_flows_and_verdicts_of_the_capture(self):
        self.synthesize()
        direct = {values(flow, TUPLE): flow for flow in self.read_directly()}
        self.assertTrue(0.05 < sum(flow["alert"] for flow in direct.values()) / len(direct) < 0.6)
        (port,) = free_ports(1, socket.SOCK_DGRAM)
        daemon = self.serve(f"netflow.listen=127.0.0.1:{port}", "netflow.exporters=127.0.0.1")
        earlier = 0
        for version in ["-v 10", "-v 10 -b -A milli", "-v 9", "-v 5"]:
            self.tool(f"softflowd -d -a -r synthetic.pcap -n 127.0.0.1:{port} -c none {version}")
            flows = self.stop(daemon)
            exported, earlier = flows[earlier:], len(flows)
            daemon.start()
            with self.subTest(version):
                # NetFlow v5 has no IPv6.
                wanted = {k: f for k, f in direct.items() if version != "-v 5" or "." in k[1]}
                self.assertCountEqual(
                    [values(flow, TUPLE, PACKETS) for flow in exported],
                    [values(flow, TUPLE, PACKETS) for flow in wanted.values()],
                )
                pairs = [(flow, direct[values(flow, TUPLE)]) for flow in exported]
                for theirs, ours in pairs:
                    for size, count in zip(BYTES, PACKETS):
                        # softflowd counts Ethernet's padding, which is at most 18 bytes a packet.
                        self.assertIn(theirs[size] - ours[size], range(18 * ours[count] + 1))
                same = sum(theirs["alert"] == ours["alert"] for theirs, ours in pairs)
                print(f"softflowd {version}: the same verdict on {same} of {len(pairs)} flows")
                self.assertGreaterEqual(same / len(pairs), 0.98)

    def test_templates_outlast_a_restart_and_damage_does_not_stop_the_source(self):
        self.synthesize()
        (port,) = free_ports(1, socket.SOCK_DGRAM)
        daemon = self.serve(f"netflow.listen=127.0.0.1:{port}")
        self.send_udp(port, TEMPLATE)
        self.stop(daemon)
        daemon.start()
        self.send_udp(port, RECORD)
        self.assertEqual([flow["dest_port"] for flow in self.stop(daemon)], [9999])

        # As a state directory of format 2 has it: a file, and no place in the store.
        with contextlib.closing(sqlite3.connect(daemon.state / "state.db")) as store, store:
            store.execute("DELETE FROM source_places")
        (daemon.state / "netflow-cbf29ce484222325.checkpoint").write_bytes(b"cut short")
        daemon.start()
        self.send_udp(port, RECORD)
        source = self.await_source(daemon, 0, lambda source: source.skipped)
        self.assertEqual(source.skipped[0].reason, "set_without_template")
        self.assertIn("is damaged; starting afresh", source.warnings[0])


class Interface(SourceCase):
    def setUp(self):
        """Moves this thread, and so the programs that it starts, to a new network namespace."""
        super().setUp()
        libc, network = ctypes.CDLL(None), 0x40000000
        home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.addCleanup(os.close, home)
        if libc.unshare(network) != 0:
            self.skipTest("a network namespace needs CAP_SYS_ADMIN")
        self.addCleanup(libc.setns, home, network)
        self.plug_in()

    def plug_in(self):
        self.tool("ip link add name out0 type veth peer name in0")
        for end in ("out0", "in0"):
            # With an address, the kernel would add packets of its own.
            self.tool(f"ip link set dev {end} addrgenmode none")
            self.tool(f"ip link set dev {end} up")

    def test_a_replayed_capture_gives_the_flows_of_the_file(self):
        self.synthesize("packets.v1")
        daemon = self.serve("capture.interfaces=in0")
        self.tool("tcpreplay --topspeed --intf1 out0 synthetic.pcap")
        live = [values(flow, TUPLE, PACKETS, BYTES) for flow in self.stop(daemon)]
        self.assertGreater(len(live), 1000)
        self.assertCountEqual(
            live, [values(f, TUPLE, PACKETS, BYTES) for f in self.read_directly()]
        )

    def test_an_interface_that_vanishes_is_flagged_and_taken_up_again(self):
        self.synthesize()
        # The replays below never leave a flow idle, so the active timeout must end it.
        timeouts = ["meter.idle_seconds=0.5", "meter.active_seconds=0.5"]
        daemon = self.serve("capture.interfaces=in0", "capture.filter=udp port 123", *timeouts)
        self.tool("ip link delete dev in0")
        source = self.await_source(daemon, 0, lambda source: "no such interface" in source.problem)
        self.assertEqual(source.state, source_pb2.SOURCE_STATE_FAILING)
        self.assertIn("meter.idle_seconds=120", source.warnings[0])
        self.plug_in()
        while daemon.status().sources[0].state != source_pb2.SOURCE_STATE_RUNNING:
            self.tool("tcpreplay --topspeed --intf1 out0 synthetic.pcap")
        self.assertEqual({flow["dest_port"] for flow in self.stop(daemon)}, {123})


class Following(SourceCase):
    def test_each_line_is_scored_once_across_rotation_and_restart(self):
        self.synthesize()
        log = self.folder / "conn.log"
        log.write_text(zeek_lines(1, 10) + zeek_lines(11, 1)[:40])
        daemon = self.serve(f"follow.paths={log}")
        self.await_source(daemon, 0, lambda source: source.flows == 10)
        log.rename(self.folder / "conn.log.1")
        self.append("conn.log.1", zeek_lines(11, 1)[40:])
        log.write_text(zeek_lines(12, 9))
        self.await_source(daemon, 0, lambda source: source.flows == 20)
        self.stop(daemon)

        self.append("conn.log", zeek_lines(21, 5))
        log.rename(self.folder / "conn.log.2")
        log.write_text(zeek_lines(26, 5))
        daemon.start()
        self.await_source(daemon, 0, lambda source: source.flows >= 10)
        self.assertEqual([flow["dest_port"] for flow in self.stop(daemon)], list(range(1, 31)))


class Together(SourceCase):
    def test_all_sources_share_one_host_context(self):
        self.synthesize("counters.v1+hosts")
        logs = [self.folder / name for name in ("a.log", "b.log")]
        for number, log in enumerate(logs, 1):
            log.write_text(zeek_lines(number, 1))
        daemon = self.serve(f"follow.paths={logs[0]},{logs[1]}")
        for index in range(2):
            self.await_source(daemon, index, lambda source: source.flows == 1)
        column = list(daemon.status().schema.numbers).index("log_src_host_flows")
        counts = [round(math.expm1(flow["numbers"][column])) for flow in self.stop(daemon)]
        self.assertCountEqual(counts, [1, 2])

    def test_a_source_that_cannot_give_the_features_is_refused_while_the_rest_work(self):
        rows = synthetic_rows(50, seed=2)
        table = self.folder / self.write_csv("flows.csv", rows)
        self.append("conn.log", zeek_lines(1, 3))
        self.train()
        daemon = self.serve(
            f"follow.paths={table},{self.folder}/conn.log", "netflow.listen=127.0.0.1:0"
        )
        daemon.send(rows[:7])
        with self.assertRaises(grpc.RpcError):
            daemon.send([{"other": 1, "Label": "BENIGN"}])
        self.await_source(daemon, 0, lambda source: source.flows == 50)
        self.await_source(daemon, 1, lambda source: source.problem)

        sources = self.json("status")["sources"]
        self.assertEqual(
            [(source["kind"], source["state"], source["flows"]) for source in sources],
            [
                ("follow", "running", 50),
                ("follow", "refused", 0),
                ("netflow", "refused", 0),
                ("grpc", "running", 7),
            ],
        )
        self.assertGreater(sources[0]["flows_per_second"], 0)
        self.assertEqual(sources[3]["skipped"], [{"reason": "refused_batch", "count": 1}])
        self.assertIn(
            "netflow 127.0.0.1:0 is refused: wrong features", self.run_program("status").stdout
        )

    def test_status_shows_lag_and_skips_and_flags_silence(self):
        self.synthesize()
        self.append("conn.log", zeek_lines(1, 2) + "{not json\n")
        daemon = self.serve(f"follow.paths={self.folder}/conn.log", "sources.silent_seconds=1")
        silent = source_pb2.SOURCE_STATE_SILENT
        source = self.await_source(daemon, 0, lambda s: s.state == silent and s.flows == 2)
        self.assertAlmostEqual(source.lag_seconds, time.time() - 1.7e9, delta=TIMEOUT)
        self.assertEqual([skip.count for skip in source.skipped], [1])
        self.assertIn("conn.log is silent: no flow since", self.run_program("status").stdout)
        self.assertIn("conn.log is silent", daemon.log.read_text())

    def test_a_log_is_read_before_there_is_a_model(self):
        self.synthesize()
        self.append("conn.log", zeek_lines(1, 3))
        daemon = self.serve(f"follow.paths={self.folder}/conn.log", model=None)
        self.await_source(daemon, 0, lambda source: source.flows == 3)
        self.assertEqual(daemon.status().schema.feature_set, "counters.v1")

    def test_check_config_names_what_is_wrong(self):
        def refused(cause, *arguments):
            self.assert_fails(cause, "--check-config", *arguments, program="driftgated")

        refused("netflow.listen: '2055'", "--set=netflow.listen=2055")
        refused("capture.filter", "--set=capture.interfaces=lo", "--set=capture.filter=port and")
        refused("named twice", "--set=follow.paths=logs,./logs/")
        refused("cannot open absent.model", "--model=absent.model")
        refused("wrong features", "--set=netflow.listen=127.0.0.1:0", f"--model={self.train()}")
        absent = self.run_program("--check-config", "--set=follow.paths=a", program="driftgated")
        self.assertIn("follow.paths: a is not there", absent.stderr)


if __name__ == "__main__":
    unittest.main()
