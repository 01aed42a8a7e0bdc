"""Other tools' exports: nfdump's own CSV of real captures, and a cloud log through the daemon."""

import gzip
import json
import subprocess
import unittest

from harness import DATA, TIMEOUT, Case, needs_data, until

AWS_HEADER = ("version account-id interface-id srcaddr dstaddr srcport dstport protocol packets "
              "bytes start end action log-status\n")


def aws_log(flows):
    """Synthetic. A web server's replies, which come first, and then its clients' requests."""
    rows = [f"10.0.0.2 10.0.1.{i} 443 {40000 + i} 6 4 1200" for i in range(flows)]
    rows += [f"10.0.1.{i} 10.0.0.2 {40000 + i} 443 6 5 600" for i in range(flows)]
    return AWS_HEADER + "".join(f"2 111122223333 eni-1 {row} 1772445600 1772445660 ACCEPT OK\n"
                                for row in rows)


class ExportsTest(Case):
    def flows(self, path, stdin=None):
        lines = self.run_program("flows", path, stdin=stdin).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def followed(self):
        return sum(int(source.get("flows", 0)) for source in self.json("status")["sources"])

    def tool(self, *command):
        return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT,
                              check=True).stdout

    @needs_data
    def test_nfdumps_csv_of_a_capture_gives_the_captures_flows(self):
        def story(flow):
            keys = "src_ip src_port dest_ip dest_port packets_fwd packets_bwd outcome".split()
            return [flow.get(key) for key in keys]

        for name in ("scan-syn", "ipv6-browsing"):
            with self.subTest(name):
                capture = DATA / "samples/pcap" / f"{name}.pcap"
                (self.folder / name).mkdir()
                self.tool("nfpcapd", "-r", capture, "-w", self.folder / name)
                table = self.tool("nfdump", "-R", self.folder / name, "-o", "csv")
                ours, theirs = ([story(flow) for flow in flows if flow["proto"] == 6]
                                for flows in (self.flows(capture), self.flows("-", stdin=table)))
                self.assertGreater(len(ours), 10)
                self.assertCountEqual(theirs, ours)

    def test_a_servers_replies_are_no_scan(self):
        (self.folder / "vpc.log").write_text(aws_log(250))
        result = self.json("hunt", "vpc.log")
        self.assertEqual((result["flows"], result["incidents"]), (250, []))

    def test_the_daemon_follows_a_folder_of_aws_logs(self):
        day = self.folder / "vpc/2026/03/02"
        day.mkdir(parents=True)
        (day / "1.log.gz").write_bytes(gzip.compress(aws_log(20).encode()))
        self.start("--set", f"follow.paths={self.folder}/vpc", policy=None)
        self.assertEqual(until(self.followed), 20)

    def test_a_daemon_without_a_model_follows_nfstreams_table(self):
        (self.folder / "flows.csv").write_text(
            "src_ip,src_port,dst_ip,dst_port,protocol,bidirectional_first_seen_ms,"
            "bidirectional_last_seen_ms,src2dst_packets,src2dst_bytes,dst2src_packets,"
            "dst2src_bytes\n10.0.0.1,40000,10.0.0.2,443,6,1772445600000,1772445602000,5,670,4,980\n"
        )
        self.start("--set", f"follow.paths={self.folder}/flows.csv", policy=None)
        self.assertEqual(until(self.followed), 1)


if __name__ == "__main__":
    unittest.main()
