"""Answers, indicators, problems and the activity model, in a real browser."""

import unittest

from answers_test import browsing, question_about, quiet_channel, reasons, score
from console_case import SETTINGS, ConsoleCase, flags, markup
from harness import until
from incidents_test import beacon

HOST, PEER = "10.0.0.5", "198.51.100.7"


class DecisionsTest(ConsoleCase):
    def serve(self, settings=None):
        self.attach(self.start(*flags({**SETTINGS, **(settings or {})}), policy=None))

    def answers(self):
        keys = ("author", "label", "scope", "state")
        return [tuple(answer[key] for key in keys) for answer in self.json("answers")["answers"]]

    def see_question(self, host):
        self.browser.see(host, ".request:not(:has([aria-busy=true])) .parties")

    def test_a_question_shows_its_activity_and_a_wide_answer_acts_until_it_is_retracted(self):
        self.serve()
        browser = self.browser
        score(self.daemon, beacon(HOST))
        question_about(self.daemon, HOST)
        self.sign_in("analyst", "Questions", name="kim")
        self.see_question(HOST)
        browser.see("came about 30 s apart")
        browser.see("No other host of yours")
        self.assertTrue(browser.has_drawn_charts())
        self.assert_usable()
        browser.press("w")
        browser.confirm("Answer", label="Attack", scope=f"Every host's traffic with {PEER}")
        browser.see("Last answer")
        self.assertEqual(reasons(self.daemon, beacon("10.0.0.6", 50, 51)), {"answer"})

        browser.click("Decisions")
        browser.see(f"Every host with {PEER}")
        browser.see("Its flows alert")
        self.assert_usable()
        browser.click("Retract answer 1")
        browser.confirm("Retract")
        browser.see("Retracted\nBy kim")
        self.assertEqual(self.answers(), [("kim", "attack", "peer", "retracted")])
        self.assertEqual(reasons(self.daemon, beacon("10.0.0.7", 52, 53)), {""})

    def test_analysts_who_judge_one_activity_in_different_places_both_see_that_they_differ(self):
        self.serve()
        browser = self.browser
        score(self.daemon, beacon(HOST))
        question_about(self.daemon, HOST)
        self.sign_in("analyst", "Questions", name="kim")
        self.see_question(HOST)
        browser.press("b")
        browser.see("Last answer")
        browser.click("Decisions")
        browser.see("Will be asked again")
        kim = browser.open_window()
        self.sign_in("analyst", name="lee")
        browser.go("incidents/1")
        browser.click("Confirm")
        browser.see("Disagreements", "nav")
        browser.driver.switch_to.window(kim)
        browser.poll()
        browser.click("Disagreements")
        browser.see("in force", ".opinion")
        self.assertRegex(browser.text(".opinion"), r"Attack lee .*in force\nBenign kim")
        browser.click("Change mine to attack")
        browser.until(lambda: "Disagreements" not in browser.text(), "end of the disagreement")
        self.assertEqual(self.answers()[0], ("kim", "attack", "activity", "in_force"))

    def test_a_reported_miss_becomes_a_model_that_an_operator_approves_and_rolls_back(self):
        self.serve({"gate.approval": "true"})
        browser = self.browser
        score(self.daemon, browsing(0, 1) + quiet_channel(HOST, "192.0.2.9", 0))
        self.daemon.pending()
        until(lambda: self.json("activities", "--host", HOST)["activities"])
        self.sign_in("operator", name="kim")
        browser.go(f"hosts/{HOST}")
        browser.click(f"Answer for {HOST} and 192.0.2.9, TCP 7001")
        browser.confirm("Answer", label="Attack")
        browser.see("Attack", "table .badge")

        until(lambda: "disagree" in self.daemon.status().learning.waiting_for)
        score(self.daemon, quiet_channel("10.0.0.8", "192.0.2.77", 1))
        score(self.daemon, browsing(3, 2))
        probe = question_about(self.daemon, "10.0.0.8")
        self.run_program("labels", "submit", "-", "--author=lee", stdin=f"{probe.flow_id},attack")
        browser.click("Incidents")
        browser.click("See Model changes")
        browser.click("Approve the challenger")
        browser.confirm("Approve")
        browser.see("Activity model 1 is serving")
        browser.see("Every contested activity was answered")
        browser.see("before it was trained: kim (1)")
        browser.see("While it was tested: lee (1)")
        self.assert_usable()
        browser.click("Roll back the activity model")
        browser.confirm("Roll back")
        browser.see("Rolled back", ".change")
        self.assertEqual(self.daemon.status().learning.model_version, 0)

    def test_a_list_of_indicators_shows_what_it_found_and_its_source_stays_text(self):
        self.serve()
        browser = self.browser
        (self.folder / "bad.txt").write_text(PEER)
        self.run_program("indicators", "import", "bad.txt", "--source", markup("source"))
        score(self.daemon, beacon(HOST, 0, 2))
        self.sign_in("analyst", "Decisions")
        self.see_as_text("source")
        browser.click("#1")
        browser.see("Listed peer")
        self.see_as_text("source")
        browser.click("Decisions")
        browser.click("End list 1")
        self.see_as_text("source")
        browser.confirm("End the list")
        browser.see("Ended", "table")
        self.assertEqual(reasons(self.daemon, beacon("10.0.0.6", 3, 5)), {""})

    def test_the_daemons_problems_are_on_the_first_page_with_what_to_do(self):
        self.serve({"network.home": "0.0.0.0/0"})
        self.sign_in("viewer")
        (problem, *_) = until(lambda: self.daemon.status().problems)
        for page in ("Incidents", "Health"):
            self.browser.click(page)
            self.browser.see(page, "[aria-current=page]")
            self.browser.see(f"{problem.message} {problem.advice}".replace("`", ""), ".callout")


if __name__ == "__main__":
    unittest.main()
