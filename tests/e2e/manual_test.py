"""The manual: the commands of the README and the first-week guide work, and every link resolves."""

import os
import re
import shlex
import subprocess
import unittest
from pathlib import Path

from harness import BIN, TIMEOUT, until
from machine import MachineCase, beacon, browsing
from receivers import Webhook

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)


def blocks(page, language):
    return [body for kind, body in BLOCK.findall(page.read_text()) if kind == language]


def prose(page):
    return BLOCK.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class CommandsTest(MachineCase):
    """A folder plays the machine: it has Zeek's logs, and the test starts its service."""

    def setUp(self):
        super().setUp()
        self.put("opt/zeek/logs/current/conn.log", beacon() + browsing())
        self.webhook = Webhook(self)
        self.environment["DRIFTGATE_SERVER"] = f"unix:{self.folder}/var/lib/driftgate/api.sock"

    def follow(self, page):
        """Runs each command of the page in turn, and returns what each printed."""
        printed = {}
        for line in "".join(blocks(page, "sh")).splitlines():
            words = [word for word in shlex.split(line, comments=True) if word != "sudo"]
            if words[0].startswith("tools/"):
                # These build and test, so they cannot run inside a test.
                self.assertTrue(os.access(ROOT / words[0], os.X_OK), line)
            elif words[0] == "driftgate":
                printed[" ".join(words[1:])] = self.run_on_the_machine(words)
            else:
                # The harness finds the programs, and debian_test installs the package.
                self.assertRegex(line, r"^(export PATH=|sudo apt install \./build/driftgate_)")
        return printed

    def run_on_the_machine(self, words):
        ours = {
            "/opt/zeek/logs": f"{self.folder}/opt/zeek/logs",
            "https://hooks.example.com/T0": self.webhook.url,
        }
        arguments = [ours.get(word, word) for word in words[1:]]
        for word in words:
            self.assertTrue(word in ours or not re.search("^/|://", word), f"{word} is not ours")
        if arguments[0] in ("init", "doctor"):
            arguments += ["--root", self.folder]
        # The analyst quits `labels review` at its first question.
        output = self.run_program(*arguments, stdin="q").stdout
        if arguments[0] == "init":
            self.start_the_service()
        return output

    def start_the_service(self):
        daemon = subprocess.Popen([BIN / "driftgated", "--config", self.config])
        self.addCleanup(daemon.wait, TIMEOUT)
        self.addCleanup(daemon.terminate)
        self.first_alert = self.webhook.next()
        until(lambda: self.json("activities")["activities"])

    def test_the_readme_leads_to_an_incident_at_a_webhook(self):
        printed = self.follow(README)
        (incident,) = blocks(README, "text")
        self.assertIn(incident, printed["hunt office"])
        self.assertEqual(self.first_alert["driftgate"]["incident"]["host"], "10.1.2.66")
        self.assertIn("10.1.2.66", printed["incidents"])

    def test_the_first_week(self):
        printed = self.follow(ROOT / "docs/first-week.md")
        self.assertIn("10.1.2.66", (self.folder / "hunt.html").read_text())
        self.assertIn("beacon", printed["incidents 1"])
        self.assertIn("198.51.100.7", printed["activities --host 10.1.2.66"])
        self.assertEqual(len(self.json("incidents", "--state", "confirmed")["incidents"]), 1)
        self.assertIn("1 attack answer", printed["learning"])
        self.assertGreater((self.folder / "driftgate.backup").stat().st_size, 0)


class LinksTest(unittest.TestCase):
    def test_every_link_and_anchor_resolves(self):
        broken = []
        for page in [README, *ROOT.glob("docs/*.md")]:
            for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{page.name}: {link}")
        self.assertEqual(broken, [])

    def test_the_readme_lists_every_page(self):
        listed = set(re.findall(r"\]\(docs/([\w-]+\.md)\)", prose(README)))
        self.assertEqual(listed, {page.name for page in ROOT.glob("docs/*.md")})


if __name__ == "__main__":
    unittest.main()
