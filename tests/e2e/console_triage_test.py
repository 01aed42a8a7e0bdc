"""Working a site's incidents in a real browser. The site is the shared one, or else synthetic."""

import json
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from console_case import SETTINGS, ConsoleCase, flags, markup
from harness import DATA, Daemon, until
from selenium.webdriver.common.keys import Keys

SITE = DATA / "data/timelines/site.conn.log.gz"


class SiteTest(ConsoleCase):
    """The site is sent once, and each test starts from a copy of the state that it left."""

    fed = None

    def setUp(self):
        super().setUp()
        if not SiteTest.fed:
            self.feed()
        shutil.copytree(self.fed / "state", self.folder / "state", dirs_exist_ok=True)
        self.attach(self.start(*flags(self.settings), policy=None))
        listed = self.json("incidents", "--severity", "medium")["incidents"]
        self.queue = [incident["id"] for incident in listed]
        self.top = listed[0]

    def feed(self):
        kept = Path(self.enterClassContext(tempfile.TemporaryDirectory(prefix="driftgate-site-")))
        if SITE.exists():
            traffic, home = SITE, "10.20.0.0/16"
        else:
            traffic = kept / "office"
            home = self.json("synth", "--office", traffic, "--hosts", 20, "--days", 2)["home"]
        SiteTest.settings = {**SETTINGS, "network.home": home}
        daemon = Daemon(kept, *flags(self.settings))
        self.addCleanup(daemon.close)
        self.run_program("send", traffic, "--without-labels", "--server", daemon.address)
        until(lambda: daemon.status().incumbent.version)
        daemon.stop()
        SiteTest.fed = kept

    def states(self, *ids):
        return [self.json("incidents", id)["state"] for id in ids]

    def listed(self):
        script = "return [...document.querySelectorAll('.subject')].map((e) => +e.dataset.incident)"
        return self.browser.driver.execute_script(script)

    def see_list(self, ids):
        self.browser.until(lambda: self.listed() == ids, f"list of {ids}")

    def act(self, keys, outcome):
        self.browser.press(keys)
        self.browser.see(outcome, ".notices")
        self.browser.settle()

    def test_the_queue_is_worked_by_keys_and_mouse_singly_and_in_bulk_and_undone(self):
        browser, (first, second, third, *rest) = self.browser, self.queue
        self.sign_in("analyst")
        self.see_list(self.queue)
        self.act("jd", f"Dismissed incident {first}.")
        self.see_list([second, third, *rest])
        self.act("xjxc", "Confirmed 2 incidents.")
        self.assertEqual(self.states(first, second, third), ["dismissed", *["confirmed"] * 2])
        self.act("z", "Undid the change to 2 incidents.")
        self.act("z", f"Undid the change to incident {first}.")
        self.see_list(self.queue)
        self.assertEqual(self.states(first, second, third), ["open"] * 3)

        browser.click("Select all")
        browser.click("Close")
        browser.see("No incident needs a person")
        browser.settle()
        browser.fill(state="Closed")
        self.see_list(self.queue)
        browser.driver.refresh()
        self.see_list(self.queue)
        self.assertTrue(browser.driver.current_url.endswith("#/incidents?state=closed"))
        browser.fill(host=self.top["host"] + Keys.ENTER)
        self.see_list([first])
        browser.fill(host="nowhere" + Keys.ENTER)
        browser.see("nowhere", "main [role=alert]")
        self.expect_failed_requests()

    def test_two_analysts_see_each_others_verdicts_and_work_goes_on_after_a_restart(self):
        browser, id = self.browser, self.top["id"]
        self.sign_in("analyst", name="kim")
        self.see_list(self.queue)
        browser.press("j" + Keys.ENTER)
        browser.see("Timeline")
        self.act("t", "Took")
        self.act("d", "Dismissed")
        kim = browser.open_window()
        # As from a webhook's link.
        browser.driver.get(f"{self.address}#/incidents/{id}")
        browser.see("Sign in")
        browser.press(self.token("analyst", "lee") + Keys.ENTER)
        browser.see("kim assigned to kim", ".notes")
        self.act("c", "Confirmed")
        browser.see("kim dismissed this, and then lee confirmed it")
        browser.driver.switch_to.window(kim)
        self.act("z", f"Left incident {id} alone")
        browser.see("kim dismissed this, and then lee confirmed it")

        browser.press("n")
        browser.fill(note=markup("note"))
        self.daemon.kill()
        browser.click("Add the note")
        browser.see("does not answer", "dialog")
        browser.poll()
        browser.see("The console keeps trying", ".sheet > [role=alert]")
        self.start_again()
        browser.confirm("Add the note")
        self.see_as_text("note")
        browser.until(lambda: not browser.text(".sheet > [role=alert]"), "end of the banner")
        browser.press("a")
        browser.confirm("Assign", owner=markup("owner"))
        self.see_as_text("owner")
        incident = self.json("incidents", id)
        self.assertEqual((incident["state"], incident["owner"]), ("confirmed", markup("owner")))
        self.expect_failed_requests()

    def test_two_analysts_answer_different_questions(self):
        browser, asked = self.browser, set()
        for name in ("kim", "lee"):
            browser.open_window()
            self.sign_in("analyst", "Questions", name=name)
            browser.see("Who else")
            asked.add(browser.text(".parties, .request .lead"))
        self.assertEqual(len(asked), 2)
        browser.see("kim", "table")
        browser.press("a")
        browser.see("Last answer")
        (answer,) = self.json("answers")["answers"]
        self.assertEqual((answer["author"], answer["scope"]), ("lee", "activity"))

    def test_a_viewer_reads_every_page_in_both_schemes_and_widths_and_changes_nothing(self):
        browser, host = self.browser, self.top["host"]
        (busiest, *_) = [a for a in self.json("activities")["activities"] if "peer" in a]
        self.sign_in("viewer")
        self.see_list(self.queue)
        browser.see("Your token may only read")
        browser.press("jdce")
        for page, sign in [
            ("incidents", "Last seen"),
            (f"incidents/{self.top['id']}", "All its flows"),
            (f"hosts/{host}", "Hours with traffic"),
            (f"peers/{busiest['peer']}", busiest["host"]),
            ("questions", "Your token may only read"),
            ("decisions", "None is in force"),
            ("alerts", "Incident "),
            ("health", "Flows"),
            ("proposals", "No activity model yet"),
            ("models", "Serving"),
        ]:
            with self.subTest(page):
                browser.emulate(dark=False, width=1400)
                browser.go(page)
                browser.see(sign, "main")
                self.assert_usable()
                browser.emulate(dark=True, width=375)
                self.assert_usable()
                self.assertEqual(browser.all("main :is([type=checkbox], .verdict, .answer)"), [])
        self.assertEqual(self.states(self.top["id"]), ["open"])


class SmallSiteTest(ConsoleCase):
    HOST, PEER = "10.0.0.5", "203.0.113.9"
    START = 1_767_600_000  # 2026-01-05 08:00 UTC
    CHECK_INS = 300

    def serve_beacon(self, name, host=HOST, peer=PEER):
        """One host checks in with a server of that name each minute, and another browses."""
        logs = self.folder / "logs"
        logs.mkdir()
        conn, ssl = [], []
        for i in range(self.CHECK_INS):
            ends = {"id.orig_h": host, "id.orig_p": 40000 + i, "id.resp_h": peer, "id.resp_p": 4444}
            flow = {"ts": self.START + 60.0 * i, "uid": f"C{i}", **ends}
            sizes = {"orig_pkts": 6, "orig_ip_bytes": 700, "resp_pkts": 5, "resp_ip_bytes": 500}
            conn.append({**flow, "proto": "tcp", "duration": 0.2, "conn_state": "SF", **sizes})
            ssl.append({**flow, "server_name": name})
            if i % 100 == 0:
                conn.append({**conn[-1], "uid": f"D{i}", "id.resp_p": 443})
        for log, rows in (("ssl", ssl), ("conn", conn)):
            (logs / f"{log}.log").write_text("".join(json.dumps(row) + "\n" for row in rows))
        self.conn = conn
        self.attach(self.start(*flags({**SETTINGS, "follow.paths": logs}), policy=None))
        until(lambda: self.json("incidents")["incidents"] and self.json("activities")["activities"])
        self.sign_in("analyst")
        self.browser.go("incidents/1")
        self.browser.see("came about 60 s apart")

    def log_filters(self):
        self.browser.click("Find in your logs")
        self.browser.see("Wireshark")
        tools, filters = (self.browser.text(f".filter {part}") for part in ("h3", ".mono"))
        return dict(zip(tools.splitlines(), filters.splitlines(), strict=True))

    def test_an_empty_daemon_says_what_to_do_on_every_page(self):
        self.attach(self.start(*flags(SETTINGS), policy=None))
        self.sign_in("operator")
        for page, sign in [
            ("incidents", "driftgate send"),
            ("health", "No flow has arrived"),
            ("questions", "Nothing to answer"),
            ("decisions", "None yet"),
            ("alerts", "No alerts"),
            ("proposals", "No proposal yet"),
            ("models", "No model yet"),
            ("hosts/10.0.0.5", "Nothing in the history"),
            ("incidents/7", "There is no incident 7"),
        ]:
            self.browser.go(page)
            self.browser.see(sign, "main")
            self.assertEqual(self.browser.barriers(), [], page)
        self.expect_failed_requests()

    def test_search_leads_to_hosts_and_peers_and_times_follow_the_readers_zone(self):
        browser = self.browser
        browser.set_zone("Asia/Kolkata")
        self.serve_beacon("c2.bad.example")
        browser.see("2026-01-05 13:30", ".finding")
        browser.click("UTC")
        browser.see("2026-01-05 08:00", ".finding")
        for typed, page, sign in [
            (f" {self.HOST} ", f"hosts/{self.HOST}", "c2.bad.example"),
            ("hxxps://Bad[.]example:4444/gate.php", "peers/bad.example", self.HOST),
            (f"{self.PEER}:4444", f"peers/{self.PEER}", "Beacon"),
            ("4444", "search/4444", self.HOST),
            ("#1", "incidents/1", "Rhythm"),
        ]:
            browser.press("/" + typed + Keys.ENTER)
            browser.until(lambda: browser.driver.current_url.endswith(f"#/{page}"), page)
            browser.see(sign, "main")

    def test_a_report_runs_the_same_chart_kit_under_its_content_policy(self):
        self.serve_beacon("c2.bad.example")
        self.assertTrue(self.browser.has_drawn_charts())
        self.run_program("hunt", "logs", "--report", "hunt.html")
        self.browser.driver.get((self.folder / "hunt.html").as_uri())
        self.assertTrue(self.browser.has_drawn_charts())

    def test_a_name_from_traffic_stays_text_and_out_of_commands(self):
        name = "x';touch${ifs}owned;'" + markup("name").replace(" ", "/")
        self.serve_beacon(name)
        self.assertNotRegex("".join(self.log_filters().values()), "owned")
        self.browser.click("Done")
        for link in (name, self.HOST):
            self.browser.click(link)
            self.browser.see("Hours with traffic")
            self.browser.see(name, "main")
            self.see_as_text()

    def test_the_log_filters_find_just_the_findings_flows(self):
        self.serve_beacon("c2.bad.example", host="fd00::5", peer="2001:db8::9")
        filters = self.log_filters()
        self.assert_usable()

        def found(tool, folder):
            run = subprocess.run(filters[tool], shell=True, cwd=folder, capture_output=True)
            return len(run.stdout.splitlines())

        keys = ["ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto"]
        lines = ["\t".join(str(row[key]) for key in keys) + "\n" for row in self.conn]
        (self.folder / "conn.log").write_text("".join(lines))
        self.assertEqual(found("Zeek", self.folder), self.CHECK_INS)
        self.assertEqual(found("By name", self.folder / "logs"), self.CHECK_INS)
        self.assertIn('"2001:0db8:0000:0000:0000:0000:0000:0009"', filters["Suricata"])
        self.assertIn("fd00::5 and host 2001:db8::9 and tcp and port 4444", filters["tcpdump"])
        self.assertEqual(
            filters["Wireshark"],
            "ipv6.addr == fd00::5 && ipv6.addr == 2001:db8::9 && tcp.port == 4444",
        )
        if shutil.which("jq"):
            self.assertEqual(found("Zeek, as JSON", self.folder / "logs"), self.CHECK_INS)


if __name__ == "__main__":
    unittest.main()
