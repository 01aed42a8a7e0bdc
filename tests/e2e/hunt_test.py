"""`driftgate hunt` on public captures of real infections, and on input that it cannot judge."""

import csv
import json
import unittest

from harness import DATA, Case, needs_data, synthetic_rows

TIMELINES = DATA / "data/timelines"


def urgent(result):
    return [each for each in result["incidents"] if each["severity"] in ("medium", "high")]


def findings(result, kind):
    return [f for each in result["incidents"] for f in each["findings"] if f["kind"] == kind]


@needs_data
class RealTrafficTest(Case):
    def hunt(self, name, home):
        return self.json("hunt", TIMELINES / name, "--home", home)

    def test_it_names_the_infected_hosts_and_hardly_any_other(self):
        with open(TIMELINES / "truth.tsv", newline="") as file:
            rows = csv.DictReader(file, delimiter="\t")
            truth = [row for row in rows if "site" not in row["file"]]
        missed, false = [], []
        for row in truth:
            guilty = set(row["guilty_hosts"].split(",")) - {"-"}
            named = {each["host"] for each in urgent(self.hunt(row["file"], row["home"]))}
            missed += [row["file"]] if guilty and not guilty & named else []
            false += sorted(named - guilty)
        self.assertEqual((len(truth), missed), (14, []))
        self.assertLessEqual(len(false), 1, false)

    def test_a_server_on_the_internet_from_zeeks_own_marks(self):
        result = self.json("hunt", TIMELINES / "vps")
        self.assertEqual([each["host"] for each in result["incidents"]], ["64.225.56.201"])
        self.assertEqual([each["severity"] for each in findings(result, "probed")], ["info"])
        self.assertEqual([each["port"] for each in findings(result, "guessing")], [22])
        for kind in ("beacon", "long-connection"):
            self.assertIn("73.54.23.243", [each["peer"] for each in findings(result, kind)])

    def test_verdicts_and_incidents_are_the_same_on_any_number_of_cores(self):
        for name in ("site.conn.log.gz", "vps", "factory.pcap.gz"):
            results = []
            for jobs in (1, 2, 8):
                verdicts = self.folder / f"{name}-{jobs}.json"
                found = self.json("hunt", TIMELINES / name, "--jobs", jobs, "--verdicts", verdicts)
                results.append((found, verdicts.read_bytes()))
            self.assertTrue(results[0][0]["incidents"], name)
            self.assertTrue(results[0] == results[1] == results[2], name)

    def test_scans_are_found_and_file_sharing_is_none(self):
        factory = self.hunt("factory.pcap.gz", "198.18.134.0/24")
        self.assertTrue(findings(factory, "port-scan") and findings(factory, "guessing"))
        slow = self.hunt("slow-scan.pcap.gz", "156.28.0.0/16")
        self.assertIn("198.123.41.181", [each.get("peer") for each in findings(slow, "sweep")])
        self.assertEqual(urgent(self.hunt("peer-to-peer.binetflow.gz", "10.0.0.0/24")), [])


class HuntTest(Case):
    def write_beacon(self, client="10.0.0.5", name="a.example"):
        ends = {"id.orig_h": client, "id.resp_h": "198.51.100.7", "id.resp_p": 4444}
        counters = {"orig_pkts": 6, "orig_ip_bytes": 700, "resp_pkts": 5, "resp_ip_bytes": 900}
        flows = [
            {"ts": 1767571200 + 30 * n, "uid": f"C{n}", "id.orig_p": 40000 + n, "proto": "tcp"}
            | {"duration": 0.5, "conn_state": "SF", "label": "benign", **ends, **counters}
            for n in range(200)
        ]
        hello = {"ts": 1767571200, "uid": "C0", "id.orig_p": 40000, "server_name": name, **ends}
        (self.folder / "conn.log").write_text("".join(json.dumps(flow) + "\n" for flow in flows))
        (self.folder / "ssl.log").write_text(json.dumps({**hello, "established": True}) + "\n")

    def test_a_name_from_traffic_stays_text_in_the_terminal_and_the_report(self):
        self.write_beacon(name="<script>alert(1)</script>\x1b[2J.example")
        text = self.run_program("hunt", "conn.log", "--report", "hunt.html").stdout
        self.assertIn("1 host needs a look", text)
        self.assertNotIn("\x1b", text)
        page = (self.folder / "hunt.html").read_text()
        self.assertIn("&lt;script&gt;alert(1)", page)
        self.assertNotIn("<script>alert", page)

    def test_verdicts_have_no_hindsight_and_no_labels(self):
        self.write_beacon()
        self.run_program("hunt", "conn.log", "--verdicts", "verdicts")
        lines = [json.loads(line) for line in (self.folder / "verdicts").read_text().splitlines()]
        self.assertEqual((lines[0]["alert"], "reason" in lines[0]), (False, False))
        self.assertEqual((lines[-1]["alert"], lines[-1]["reason"]), (True, "beacon"))
        self.assertNotIn("label", lines[0])

    def test_it_says_when_the_home_networks_look_wrong(self):
        self.write_beacon(client="203.0.113.9")
        self.assertIn("--home", self.run_program("hunt", "conn.log").stderr)
        self.assertTrue(urgent(self.json("hunt", "conn.log", "--home", "203.0.113.0/24")))
        self.assert_fails("not an address", "hunt", "conn.log", "--home", "office", status=2)

    def test_a_table_without_addresses_gets_a_clear_message(self):
        table = self.write_csv("table.csv", synthetic_rows(50, seed=1))
        self.assert_fails("no source and destination addresses", "hunt", table)


if __name__ == "__main__":
    unittest.main()
