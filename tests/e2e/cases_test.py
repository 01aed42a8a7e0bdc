"""Inputs as sites have them: the table of cases that comes with the test data."""

import os
import subprocess
import sys
import unittest

from harness import BIN, DATA, TIMEOUT, needs_data


@needs_data
class CasesTest(unittest.TestCase):
    def test_every_case_gives_its_right_result(self):
        result = subprocess.run(
            [sys.executable, "-B", DATA / "cases/check.py"],
            env={**os.environ, "PATH": f"{BIN.resolve()}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
            timeout=4 * TIMEOUT,
        )
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertGreaterEqual(int(result.stdout.split()[0]), 50)


if __name__ == "__main__":
    unittest.main()
