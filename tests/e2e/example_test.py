"""The example client of the gRPC API, as a user runs it."""

import subprocess
import sys
import unittest
from pathlib import Path

from answers_test import question_about, reasons, score
from harness import TIMEOUT, Case
from incidents_test import beacon

EXAMPLE = Path(__file__).parents[2] / "docs/examples/answer.py"


class ExampleTest(Case):
    def test_an_answer_typed_into_it_decides_the_whole_activity(self):
        daemon = self.start(policy=None)
        score(daemon, beacon("10.0.0.5"))
        question = question_about(daemon, "10.0.0.5")

        def type_in(text):
            command = [sys.executable, EXAMPLE, daemon.address]
            return subprocess.check_output(command, input=text, text=True, timeout=TIMEOUT)

        self.assertIn(question.activity.summary, type_in("what?\n"))
        self.assertEqual(len(daemon.pending()), 1)
        type_in("Benign\n")
        self.assertEqual(daemon.pending(), [])
        self.assertEqual(reasons(daemon, beacon("10.0.0.5", 40, 45)), {""})


if __name__ == "__main__":
    unittest.main()
