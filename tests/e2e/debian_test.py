"""The package as Debian's tools see it: lintian, and an upgrade by dpkg in a scratch root.

DRIFTGATE_OLD_PACKAGE names an earlier release's package to upgrade from. Without it, the package
replaces itself.
"""

import gzip
import os
import shutil
import stat
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import harness
from harness import BIN, Case, synthetic_rows
from package_test import run


class DebianTest(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="driftgate-test-")
        cls.addClassCleanup(folder.cleanup)
        run("cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", folder.name)
        (cls.package,) = Path(folder.name).glob("driftgate_*.deb")

    @unittest.skipUnless(shutil.which("lintian"), "lintian is not installed")
    def test_lintian_finds_no_error(self):
        run("lintian", "--allow-root", "--fail-on", "error", self.package)

    @unittest.skipUnless(os.geteuid() == 0, "dpkg needs root")
    def test_an_upgrade_keeps_the_configuration_labels_and_models(self):
        root = self.folder / "root"
        for folder in ("etc", "var/lib/dpkg", "var/lib/driftgate", "var/log"):
            (root / folder).mkdir(parents=True)
        dpkg = ("dpkg", f"--root={root}", f"--log={root}/var/log/dpkg.log")
        dpkg += ("--force-script-chrootless", "--force-depends", "--force-confold")
        self.enterContext(mock.patch.object(harness, "BIN", root / "usr/bin"))
        (self.folder / "state").symlink_to(root / "var/lib/driftgate")

        run(*dpkg, "--install", os.environ.get("DRIFTGATE_OLD_PACKAGE", self.package))
        configuration = root / "etc/driftgate/driftgate.toml"
        edited = configuration.read_text().replace("/var/log/driftgate", str(self.folder))
        configuration.write_text(edited)
        daemon = self.start("--config", configuration, "--model", self.train())
        flows = daemon.send(synthetic_rows(256, seed=2))
        self.assertEqual(daemon.submit(flows[:20]).receipt.accepted, 20)

        def kept():
            models = [(each["version"], each["checksum"]) for each in self.json("models")["models"]]
            scores = [verdict.score for verdict in daemon.send(synthetic_rows(9, seed=3))]
            return daemon.status().labels, models, scores

        before = kept()
        run(*dpkg, "--install", self.package)
        daemon.stop()
        daemon.start()
        self.assertEqual(kept(), before)
        self.assertEqual(before[0], 20)
        self.assertEqual(configuration.read_text(), edited)
        self.assertEqual(stat.S_IMODE(configuration.stat().st_mode), 0o640)
        group = configuration.stat().st_gid
        self.assertIn(f"driftgate:x:{group}:", (root / "etc/group").read_text())
        changelog = gzip.decompress((root / "usr/share/doc/driftgate/changelog.gz").read_bytes())
        version = run("dpkg-deb", "--field", self.package, "Version").stdout.strip()
        self.assertIn(f"driftgate ({version})", changelog.decode())

        daemon.stop()
        shutil.copy(configuration, f"{configuration}.old")
        run(*dpkg, "--purge", "driftgate")
        self.assertFalse(configuration.parent.exists())
        self.assertTrue((root / "var/lib/driftgate/state.db").exists())


if __name__ == "__main__":
    unittest.main()
