"""The store against mistakes: other output, lost files, restores and a wrong clock."""

import glob
import os
import shutil
import subprocess
import unittest
from unittest import mock

from harness import BIN, Case, synthetic_rows, until

FAKETIME = next(iter(glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")), None)


class StoreCase(Case):
    def serve(self, *arguments):
        self.daemon = self.start("--model", self.train(), *arguments)
        self.state = self.daemon.state

    def move_away(self, pattern):
        old = self.folder / "old"
        shutil.rmtree(old, ignore_errors=True)
        old.mkdir()
        for path in self.state.glob(pattern):
            path.rename(old / path.name)

    def in_force(self):
        return {t["name"] for t in self.json("tokens")["tokens"] if "revoke_time" not in t}


class GuardTest(StoreCase):
    def assert_refused(self, cause):
        """A daemon that starts after all is stopped by the timeout, which fails the test."""
        command = [BIN / "driftgated", "--state-dir", self.state]
        result = subprocess.run(command, capture_output=True, text=True, timeout=20)
        self.assertEqual(result.returncode, 1)
        for words in (cause, "driftgate restore", "start anew"):
            self.assertIn(words, result.stderr)

    def test_no_command_writes_over_a_store(self):
        self.serve()
        (self.folder / "link").symlink_to(self.state / "state.db")
        for command in (
            ["backup"],
            ["models", "export", "--out"],
            ["train", "train.csv", "--out"],
            ["score", "train.csv", "--model", "first.model", "--verdicts"],
        ):
            for path in ("state/state.db", "state/../state/state.db-wal", "state/lock", "link"):
                self.assert_fails("part of a daemon's state store", *command, path)
        self.run_program("backup", "state/state.backup")
        for _ in range(2):
            self.run_program("backup", "state.db")
        self.daemon.stop()
        self.assert_fails("state store", "train", "train.csv", "--out", "state/state.db")
        self.daemon.start()
        self.assertEqual(self.daemon.status().incumbent.version, 1)

    def test_an_output_file_is_never_the_store(self):
        self.serve(f"--set=events.file={self.folder}/state/state.db")
        output = until(lambda: [o for o in self.daemon.status().outputs if o.written or o.problem])
        self.assertIn("part of a daemon's state store", output[0].problem)

    def test_an_emptied_or_removed_store_is_refused_until_the_operator_starts_anew(self):
        self.serve()
        self.run_program("freeze")
        self.daemon.stop()
        (self.state / "state.db").write_bytes(b"")
        self.assert_refused("its file is empty")
        (self.state / "state.db").unlink()
        self.assert_refused("its file is gone")
        self.move_away("state.*")
        self.daemon.start()
        self.assertFalse(self.daemon.status().frozen)

    def test_a_lost_log_is_refused_and_what_is_left_restores_without_the_revoked_token(self):
        self.serve()
        for name in ("kept", "stolen"):
            self.run_program("tokens", "create", name, "--role", "analyst")
        self.daemon.stop()
        self.daemon.start()
        self.run_program("tokens", "revoke", "stolen")
        self.daemon.kill()
        (self.state / "state.db-wal").unlink()
        self.assert_refused("log was lost")
        self.move_away("state.db*")
        restored = self.run_program("restore", "old/state.db", "--state-dir", self.state)
        self.assertIn("'stolen'", restored.stderr)
        self.daemon.start()
        self.assertEqual(self.in_force(), {"kept"})

    def test_a_store_that_is_removed_in_use_acknowledges_nothing_and_can_be_saved(self):
        self.serve()
        self.run_program("freeze")
        for path in self.state.glob("state.db*"):
            path.unlink()
        self.assert_fails("was removed", "unfreeze")
        self.run_program("backup", "backup")
        self.daemon.stop()
        self.run_program("restore", "backup", "--state-dir", self.state)
        self.daemon.start()
        self.assertTrue(self.daemon.status().frozen)

    def test_a_restore_that_cannot_know_of_revocations_revokes_every_token(self):
        self.serve()
        self.run_program("tokens", "create", "soar", "--role", "analyst")
        self.run_program("backup", "backup")
        for flags, in_force in (([], set()), (["--keep-tokens"], {"soar"})):
            self.daemon.stop()
            shutil.rmtree(self.state)
            self.run_program("restore", "backup", "--state-dir", self.state, *flags)
            self.daemon.start()
            self.assertEqual(self.in_force(), in_force)


@unittest.skipUnless(FAKETIME, "libfaketime is not installed")
class ClockTest(StoreCase):
    def start_with_clock(self, start, offset):
        faked = {"LD_PRELOAD": FAKETIME, "FAKETIME": offset, "FAKETIME_DONT_FAKE_MONOTONIC": "1"}
        with mock.patch.dict(os.environ, faked):
            start()

    def test_a_clock_that_is_a_year_ahead_purges_nothing_and_refills_no_budget(self):
        self.serve("--set=labels.per_day=10")
        self.daemon.send(synthetic_rows(1024, seed=2, new_attack=True))
        self.daemon.submit(self.daemon.pending())
        self.daemon.stop()
        self.start_with_clock(self.daemon.start, "+365d")
        self.daemon.send(synthetic_rows(256, seed=3, new_attack=True))
        self.assertEqual(len(self.json("find", "--limit", 5000)["flows"]), 1280)
        self.assertEqual(self.daemon.pending(), [])
        self.assertEqual(self.daemon.status().proposal.id, 1)


if __name__ == "__main__":
    unittest.main()
