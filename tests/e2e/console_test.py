"""Questions, models and alerts in a real browser, against a real daemon."""

import os
import pty
import re
import signal
import subprocess
import unittest

from browser import Browser
from console_case import SETTINGS as CONSOLE_SETTINGS
from console_case import ConsoleCase, flags, markup
from driftgate.v1 import flow_pb2, label_pb2, label_service_pb2, model_service_pb2
from fleet import FleetCase
from harness import BIN, TIMEOUT, batch_of, synthetic_rows, until
from month import restart_a_month_later
from selenium.webdriver.common.keys import Keys

SETTINGS = {
    **CONSOLE_SETTINGS,
    "gate.probe_size": 12,
    "alerts.group_seconds": 1,
    "window.seconds": 0,
}
KEYS = {flow_pb2.LABEL_BENIGN: "b", flow_pb2.LABEL_ATTACK: "a"}


class ConsoleTest(ConsoleCase):
    def serve(self, settings=None, column="b"):
        """Starts a daemon whose model misses the attack that stands out in `column`."""
        self.column = column
        self.sent = 0
        settings = {**SETTINGS, **(settings or {})}
        self.attach(self.start("--model", self.train(self.rows(1500, False)), *flags(settings)))

    def rows(self, count, new_attack):
        rows = synthetic_rows(count, self.sent, new_attack)
        return [{self.column if k == "b" else k: v for k, v in row.items()} for row in rows]

    def send(self, new_attack=True, timed=True):
        """A window of flows from 32 hosts, ten to a second."""
        rows = self.rows(256, new_attack)
        batch = batch_of(rows)
        for flow in batch.flows:
            self.sent += 1
            flow.src_ip, flow.src_port = f"10.0.0.{self.sent % 32}", 1024 + self.sent
            flow.dest_ip, flow.dest_port, flow.proto = "10.0.1.1", 22, 6
            if timed:
                flow.start.FromMilliseconds(1_767_600_000_000 + 100 * self.sent)
                flow.end.CopyFrom(flow.start)
        (reply,) = self.daemon.flows.ScoreFlows(iter([batch]))
        for verdict, row in zip(reply.verdicts, rows):
            self.daemon.truth[verdict.flow_id] = flow_pb2.Label.Value("LABEL_" + row["Label"])

    def drift_until_probe(self):
        while not (requests := self.daemon.pending()):
            self.send()
        while self.daemon.status().labels_needed > len(requests):
            self.send()
            requests = self.daemon.pending()
        self.daemon.submit(requests)
        self.daemon.await_probe()
        while not self.daemon.pending():
            self.send()

    def labels(self, author):
        labels, token = {}, None
        while token != "":
            request = label_service_pb2.ListLabelsRequest(page_token=token)
            page = self.daemon.labels.ListLabels(request)
            labels |= {e.verdict.flow_id: e.label for e in page.flows if e.author == author}
            token = page.next_page_token
        return labels

    def see_flow(self, request):
        """Waits until the flow is shown and keys are taken."""
        ready = f".request:not(:has([aria-busy=true])) [data-question='{request.flow_id}']"
        self.browser.until(lambda: self.browser.all(ready), f"question {request.flow_id}")

    def test_an_analyst_answers_a_probe_by_keyboard_and_the_model_version_rises(self):
        self.serve()
        self.drift_until_probe()
        browser, probe = self.browser, self.daemon.probe().requests
        browser.driver.get(self.address)
        browser.see("Sign in")
        browser.press(self.token("analyst") + Keys.ENTER)
        browser.see("Model 1", ".serving")
        browser.click("Questions")

        # The host's other flows include alerts, and nothing says which.
        self.see_flow(probe[0])
        browser.see("to 10.0.1.1", "table")
        self.assertNotRegex(browser.text("main").lower(), "alert|score")

        for request in probe:
            self.see_flow(request)
            browser.press(KEYS[self.daemon.truth[request.flow_id]])
        browser.see("Model 2", ".serving")
        browser.see("Nothing to answer")
        truth = {request.flow_id: self.daemon.truth[request.flow_id] for request in probe}
        self.assertEqual(self.labels("the-analyst"), truth)

        browser.click("Health")
        browser.see("Model 2 is serving")
        browser.click("Statistics")
        browser.until(lambda: browser.all(".strips .glyph.committed"), "mark of the commit")
        browser.click("Model changes")
        browser.see("Model 2 replaced model 1.")
        browser.see(f"To test it: the-analyst ({len(probe)})")
        browser.see("To train it: py (")
        self.assertEqual(browser.text("main .toolbar button"), "")

    def test_undo_goes_back_and_the_new_answer_supersedes(self):
        self.serve()
        self.drift_until_probe()
        browser = self.browser
        first, second, third = self.daemon.probe().requests[:3]
        self.sign_in("analyst", "Questions")
        steps = [(first, "a"), (second, "u"), (third, "z"), (second, "z"), (first, "b")]
        for shown, key in steps + [(second, Keys.ESCAPE)]:
            self.see_flow(shown)
            browser.press(key)
        self.see_flow(third)
        self.assertEqual(
            self.labels("the-analyst"),
            {first.flow_id: flow_pb2.LABEL_BENIGN, second.flow_id: flow_pb2.LABEL_UNSURE},
        )
        decision = self.daemon.probe().decision
        self.assertEqual((decision.benign, decision.attack, decision.unsure), (1, 0, 1))

    def test_two_analysts_get_different_questions_and_both_see_a_disagreement(self):
        self.serve()
        self.drift_until_probe()
        browser = self.browser
        first, second, third = self.daemon.probe().requests[:3]
        self.sign_in("analyst", "Questions", name="kim")
        self.see_flow(first)
        kim = browser.open_window()
        self.sign_in("analyst", "Questions", name="lee")
        self.see_flow(second)
        browser.see("kim", "table")

        # A restart forgets the holds, so that lee is handed what is still on kim's screen.
        self.daemon.stop()
        self.start_again()
        browser.press("s")
        self.see_flow(first)
        browser.press("a")
        self.see_flow(third)
        lee = browser.driver.current_window_handle
        browser.driver.switch_to.window(kim)
        browser.poll()
        browser.see("has been answered or withdrawn")
        browser.press("b")
        for window in (kim, lee):
            browser.driver.switch_to.window(window)
            browser.see("Disagreements", "nav")
            browser.see("in force", ".opinion")
            self.assertRegex(browser.text(".opinion"), r"Benign kim .*in force\nAttack lee")
            browser.driver.switch_to.window(lee)
            browser.poll()
        self.assert_usable()
        browser.click("Change mine to benign")
        browser.until(lambda: "Disagreements" not in browser.text(), "end of the disagreement")
        self.assertEqual(self.labels("lee"), {first.flow_id: flow_pb2.LABEL_BENIGN})
        self.expect_failed_requests()

    def test_a_viewer_cannot_label(self):
        self.serve()
        self.drift_until_probe()
        browser, waiting = self.browser, self.daemon.pending()
        self.sign_in("viewer", "Questions")
        self.assertNotIn("token", browser.driver.current_url)
        browser.see("Your token may only read")
        browser.press("abur")
        self.assertEqual(browser.all(".answers button, dialog"), [])
        signs = {"Model changes": "prompted", "Alerts": "10.0.0.", "Models": "Serving"}
        for page, sign in signs.items():
            browser.click(page)
            browser.see(sign, "main")
            self.assertEqual(browser.all("main .toolbar button, .controls button"), [])

        # Nor by going round the page.
        script = """const [id, done] = arguments;
            import("./api.js").then((api) => api.submitLabel(id, "benign"))
                .then(() => done("stored"), (error) => done(error.code));"""
        code = browser.driver.execute_async_script(script, waiting[0].flow_id)
        self.assertEqual(code, "permission_denied")
        self.assertEqual(self.daemon.pending(), waiting)
        self.expect_failed_requests()

    def test_markup_stays_text(self):
        self.serve({"follow.paths": self.folder / markup("file")}, column=markup("column"))
        self.drift_until_probe()
        browser, asked = self.browser, self.daemon.probe().requests[0]
        search = label_service_pb2.FindFlowsRequest(host=asked.flow.src_ip, page_size=8)
        found = [entry.verdict.flow_id for entry in self.daemon.labels.FindFlows(search).flows]
        others = set(found) - {request.flow_id for request in self.daemon.pending()}
        label = label_pb2.LabelSubmission(flow_id=min(others), label=flow_pb2.LABEL_BENIGN)
        self.daemon.labels.SubmitLabels(
            label_service_pb2.SubmitLabelsRequest(labels=[label], author=markup("author"))
        )

        self.sign_in("operator", "Health")
        browser.click("Statistics")
        self.see_as_text("file", "column")
        browser.click("Questions")
        browser.click("Details of the flow")
        self.see_as_text("author", "column")
        browser.press("r")
        browser.confirm("Make the rule", label="Attack", note=markup("note"))
        browser.click("Decisions")
        self.see_as_text("note")
        browser.click("Model changes")
        browser.click("Statistics")
        browser.click("Reject proposal 1")
        browser.confirm("Reject", reason=markup("reason"))
        self.see_as_text("reason", "column")

    def test_label_all_like_this_makes_a_rule_and_answers_the_flow(self):
        self.serve()
        self.drift_until_probe()
        browser = self.browser
        first, second = self.daemon.probe().requests[:2]
        self.sign_in("analyst", "Questions")
        self.see_flow(first)
        browser.press("r")
        browser.fill(label="Benign", dest="nowhere")
        browser.click("Make the rule")
        browser.see("nowhere", "dialog [role=alert]")
        browser.confirm("Make the rule", dest="10.0.1.0/24", note="a backup")
        self.see_flow(second)
        (rule,) = self.json("labels", "rules")["rules"]
        self.assertEqual(
            [rule[key] for key in ("label", "src", "dest", "dest_ports", "proto", "note")],
            ["benign", [first.flow.src_ip], ["10.0.1.0/24"], ["22"], 6, "a backup"],
        )
        self.assertGreater(len(self.labels("the-analyst")), 1)

        browser.click("Decisions")
        browser.click("Retract rule 1")
        browser.confirm("Retract")
        browser.see("Retracted")
        self.assertEqual(self.labels("the-analyst"), {first.flow_id: flow_pb2.LABEL_BENIGN})
        self.expect_failed_requests()

    def test_an_operator_approves_and_rolls_back(self):
        self.serve({"gate.approval": "true"})
        self.drift_until_probe()
        browser = self.browser
        self.daemon.answer_probe()
        self.sign_in("operator")
        browser.click("See the evidence")
        browser.see("Model 2 has passed the gate")
        browser.see("Nothing changes until you do")
        browser.click("Statistics")
        browser.see("Comparability audit")
        self.assert_usable()
        browser.click("Approve proposal 1")
        browser.confirm("Approve", reason="it finds the new attack")
        browser.see("Model 2", ".serving")
        proposal = self.daemon.models.GetProposal(model_service_pb2.GetProposalRequest(id=1))
        actor = proposal.closed_by
        self.assertEqual((actor.name, actor.reason), ("the-operator", "it finds the new attack"))

        browser.click("Roll back model 2")
        browser.confirm("Roll back")
        browser.see("was later rolled back")
        browser.see("model 1 took over again")
        self.assertEqual(self.daemon.status().incumbent.version, 1)

        # A form that was left open does not act on another model than it names.
        browser.click("Models")
        browser.click("Promote model 2")
        browser.confirm("Promote")
        browser.click("Roll back model 2")
        self.run_program("promote", 1)
        browser.click("Roll back")
        browser.see("has moved on", "dialog")
        self.assertEqual(self.daemon.status().incumbent.version, 1)

    def test_alerts_come_a_page_at_a_time_and_are_labelled_and_suppressed(self):
        self.serve()
        browser = self.browser
        # Flows without times belong to no incident.
        self.send(new_attack=False, timed=False)
        until(lambda: len(self.json("alerts")["alerts"]) >= 30)
        self.sign_in("analyst", "Alerts")

        def shown():
            script = "return [...document.querySelectorAll('.opener')].map((e) => e.ariaLabel)"
            return [int(name.split()[-1]) for name in browser.driver.execute_script(script)]

        newest = browser.until(shown, "alerts")
        browser.click("Older")
        browser.see("Page 2")
        self.assertEqual(shown(), [id - 15 for id in newest])
        self.assertEqual(len(newest), 15)

        alert = shown()[0]
        browser.click(f"Label alert {alert} attack")
        browser.see("Attack", "[aria-pressed=true]")
        browser.all(".opener")[0].click()
        ((flow_id, label),) = self.labels("the-analyst").items()
        self.assertEqual(label, flow_pb2.LABEL_ATTACK)
        browser.see(flow_id, ".detail")

        browser.click(f"Suppress alerts like {alert}")
        browser.confirm("Suppress", src="10.0.0.0/24", reason="our own scanner")
        browser.click("Decisions")
        browser.see("our own scanner", "table")
        (made,) = self.json("suppressions")["suppressions"]
        self.assertEqual(
            [made[key] for key in ("src", "dest", "dest_port", "author")],
            ["10.0.0.0/24", "10.0.1.1", 22, "the-analyst"],
        )
        browser.click(f"End suppression {made['id']}")
        browser.see("None is in force")

    def test_each_page_loads_little_of_a_full_store(self):
        """Prints what docs/console.md sums up."""
        self.serve()
        self.drift_until_probe()
        restart_a_month_later(self.daemon)
        browser, address = self.browser, f"http://{self.daemon.status().http_address}/"
        browser.driver.get(f"{address}#token={self.token('operator')}")
        browser.click("Health")
        browser.click("Statistics")
        browser.see("Estimated accuracy")
        calls = """return performance.getEntriesByType("resource")
            .filter((call) => call.initiatorType === "fetch")
            .map((call) => [call.encodedBodySize, call.responseEnd - call.requestStart]);"""
        for page, sign in [
            ("Month", "Estimated accuracy"),
            ("Questions", "to 10.0.1.1"),
            ("Model changes", "Older"),
            ("Alerts", "Older"),
            ("Models", "Serving"),
            ("Health", "About as usual"),
        ]:
            browser.driver.execute_script("performance.clearResourceTimings()")
            browser.click(page)
            browser.see(page, "[aria-current=page], [aria-pressed=true]")
            browser.see(sign, "main")
            sizes, times = zip(*browser.until(lambda: browser.driver.execute_script(calls), "call"))
            print(f"{page}: {len(sizes)} calls, {sum(sizes) / 1e3:.0f} kB, {sum(times):.0f} ms")
            self.assertLess(sum(sizes), 256 << 10, page)

    def test_it_says_when_the_token_is_bad_or_the_daemon_is_gone(self):
        self.serve()
        browser = self.browser
        for secret, problem in [("wrong", "not accept"), (self.token("sensor"), "sensor's token")]:
            browser.driver.get(f"{self.address}#token={secret}")
            browser.see(problem)

        self.sign_in("viewer", "Alerts")
        browser.see("No alerts")
        self.run_program("tokens", "revoke", "the-viewer")
        browser.poll()
        browser.see("no longer accepts your token")
        self.assertEqual(browser.driver.execute_script("return sessionStorage.length"), 0)

        self.sign_in("analyst", "Model changes")
        browser.see("No proposal yet")
        self.daemon.kill()
        browser.poll()
        browser.see("does not answer", "[role=alert]")
        self.expect_failed_requests()

    def test_on_a_terminal_the_demo_stays_up_for_the_user_to_label(self):
        ours, theirs = pty.openpty()
        environment = {**os.environ, "TMPDIR": str(self.folder)}
        demo = subprocess.Popen(
            [BIN / "driftgate", "demo"], stdin=theirs, stdout=theirs, env=environment
        )
        os.close(theirs)
        self.addCleanup(demo.kill)
        with open(ours) as terminal:
            next(line for line in terminal if "Now you are the analyst" in line)
            link = next(line.strip() for line in terminal if "#token=" in line)
            self.browser.driver.get(link)
            self.browser.click("Health")
            self.browser.click("Statistics")
            self.browser.see("Flows scored")
            figure = ".figures > :first-child"
            flows = self.browser.text(figure)
            self.browser.until(lambda: self.browser.text(figure) != flows, "more flows")
            self.browser.click("Questions")
            self.browser.click("Details of the flow")
            self.browser.see("Community ID")
            self.assertTrue(re.search(r"1:[\w+/]{27}=", self.browser.text("main")))
            self.browser.press("u")
            self.browser.see("Last answer")
            self.browser.driver.get("about:blank")
            demo.send_signal(signal.SIGINT)
            self.assertEqual(demo.wait(TIMEOUT), 0)
        self.assertEqual(list(self.folder.iterdir()), [])


class SensorsPageTest(FleetCase):
    def test_lists_each_sensor_and_its_alerts_and_a_sensors_own_console_shows_only_itself(self):
        browser = Browser()
        self.addCleanup(browser.driver.quit)

        def sign_in(daemon):
            made = self.json(
                "tokens", "create", "me", "--role", "viewer", "--server", daemon.address
            )
            browser.driver.get(f"http://{daemon.status().http_address}/#token={made['secret']}")

        self.start_nats()
        coordinator = self.start_coordinator(self.train(), SETTINGS)
        edge = self.start_sensor("edge", SETTINGS)
        table = self.folder / self.write_csv(markup("path"), [{"other": 1, "columns": 2}] * 9)
        self.start_sensor("blind", {"follow.paths": table})
        sign_in(coordinator)
        browser.click("Health")
        browser.click("2 sensors")
        browser.see(markup("path"), "table")
        browser.see("edge\n\tRunning\t1\t0", "table")
        edge.send(synthetic_rows(256, seed=2))
        browser.click("Alerts")
        browser.see("by edge", "table")
        sign_in(edge)
        browser.see("The fleet “driftgate”")
        self.assertEqual(browser.text("nav"), "Sensors")
        self.assertEqual(browser.faults(), [])


if __name__ == "__main__":
    unittest.main()
