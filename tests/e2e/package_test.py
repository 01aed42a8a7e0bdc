"""The Debian package and `cmake --install`, made from the build and used outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import tomllib
import unittest
from pathlib import Path

from harness import BIN, TIMEOUT


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, **options)
    if result.returncode != 0:
        raise AssertionError(f"{command} failed:\n{result.stdout}{result.stderr}")
    return result


class PackageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="driftgate-test-")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        run("cpack", "--config", BIN.parent / "CPackConfig.cmake", "-B", cls.folder)
        (cls.package,) = cls.folder.glob("driftgate_*.deb")
        cls.root = cls.folder / "root"
        run("dpkg-deb", "--raw-extract", cls.package, cls.root)
        cls.share = cls.root / "usr/share"
        cls.configuration = cls.root / "etc/driftgate/driftgate.toml"

    def driftgate(self, *arguments):
        return run(self.root / "usr/bin/driftgate", *arguments, cwd=self.folder).stdout

    def settings(self, *arguments):
        return json.loads(self.driftgate("settings", "--json", *arguments))

    def page(self, name):
        result = run(
            *("man", "--warnings", "--manpath", self.share / "man", name),
            env={"PATH": os.environ["PATH"], "MANWIDTH": "200", "LC_ALL": "C.UTF-8"},
        )
        self.assertEqual(result.stderr, "")
        return result.stdout

    def complete(self, line):
        script = """
            source /usr/share/bash-completion/bash_completion; source "$0"
            COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
            _driftgate driftgate; echo "${COMPREPLY[@]}"
        """
        completion = self.share / "bash-completion/completions/driftgate"
        return run("bash", "-c", script, completion, line, *line.split(" "), cwd=self.root).stdout

    def test_the_demo_runs_from_it(self):
        self.assertGreaterEqual(json.loads(self.driftgate("demo", "--json"))["commits"], 2)

    def test_it_declares_its_libraries_and_configuration_and_holds_no_headers(self):
        self.assertIn("libgrpc++", run("dpkg-deb", "--field", self.package, "Depends").stdout)
        under_etc = [path for path in self.root.glob("etc/**/*") if path.is_file()]
        self.assertCountEqual(
            [f"/{path.relative_to(self.root)}" for path in under_etc],
            (self.root / "DEBIAN/conffiles").read_text().split(),
        )
        self.assertTrue((self.share / "driftgate/proto/driftgate/v1/flow.proto").is_file())
        self.assertEqual(list(self.root.rglob("*.h")), [])

    def test_the_configuration_shows_every_setting_with_its_value(self):
        packaged = self.settings("--config", self.configuration)
        self.assertEqual(packaged["alerts.file"], "/var/log/driftgate/alerts.json")
        shown = tomllib.loads(re.sub(r"^#(?=\w)", "", self.configuration.read_text(), flags=re.M))
        self.assertEqual(
            shown, tomllib.loads(self.driftgate("settings", "--config", self.configuration))
        )

    def test_the_first_settings_come_first_and_init_takes_the_file_for_untouched(self):
        keys = re.findall(r"^#?([\w.]+) = ", self.configuration.read_text(), re.M)
        self.assertEqual(keys[:2], ["follow.paths", "capture.interfaces"])
        page = self.page("driftgate.toml")
        self.assertLess(page.index("alerts.webhooks"), page.index("state_dir"))
        copy = shutil.copy(self.configuration, self.folder / "copy.toml")
        self.driftgate("init", "--config", copy, "--netflow", "127.0.0.1:0")

    def test_every_command_flag_and_setting_is_in_the_manual(self):
        commands = [[]]
        for words in commands:
            usage = self.driftgate(*words, "--help")
            page = self.page("-".join(["driftgate", *words]))
            for flag in re.findall(r"^  (--[\w-]+)", usage, re.M):
                self.assertIn(flag, page)
            listed = usage.partition("Options:\n")[2].partition("Examples:\n")[0]
            commands += [[*words, name] for name in re.findall(r"^  ([a-z]\S*)", listed, re.M)]
        self.assertIn(["labels", "review"], commands)
        self.assertIn("--check-config", self.page("driftgated"))
        page = self.page("driftgate.toml")
        for key in self.settings():
            self.assertIn(f" {key.split('.')[-1]} = ", page)

    def test_bash_completes_commands_flags_choices_and_paths(self):
        for line, expected in {
            "driftgate unf": "unfreeze",
            "driftgate labels rev": "review",
            "driftgate labels rule ": "benign attack",
            "driftgate train --per": "--per-class",
            "driftgate train --format z": "zeek zeek-table",
            "driftgate train --seed ": "",
            "driftgate train --out us": "usr",
            "driftgate train et": "etc",
        }.items():
            self.assertEqual(self.complete(line).strip(), expected, line)

    def test_zsh_can_parse_its_completion(self):
        for name in ("_driftgate", "_driftgated"):
            run("zsh", "--no-exec", self.share / "zsh/vendor-completions" / name)

    def test_the_unit_is_confined_with_any_drop_in(self):
        unit = self.root / "usr/lib/systemd/system/driftgated.service"
        self.assertIn(
            'ExecStart="/usr/bin/driftgated" --config "/etc/driftgate/driftgate.toml"',
            unit.read_text(),
        )
        drop_ins = sorted(self.share.glob("driftgate/drop-ins/*.conf"))
        self.assertIn("capture.conf", [path.name for path in drop_ins])
        for chosen in ([], drop_ins):
            with tempfile.TemporaryDirectory() as folder:
                copy = Path(folder, unit.name)
                copy.write_text(unit.read_text().replace("/usr/bin/", f"{self.root}/usr/bin/"))
                os.mkdir(f"{copy}.d")
                for drop_in in chosen:
                    shutil.copy(drop_in, f"{copy}.d")
                environment = {**os.environ, "MANPATH": str(self.share / "man")}
                run("systemd-analyze", "verify", "--recursive-errors=no", copy, env=environment)
                # An exposure of at most 2.0.
                run("systemd-analyze", "security", "--offline=true", "--threshold=20", copy)

    def test_another_prefix_is_named_in_the_unit_and_keeps_its_configuration(self):
        prefix = self.folder / "another prefix"
        install = ("cmake", "--install", BIN.parent, "--prefix", prefix)
        run(*install)
        configuration = prefix / "etc/driftgate/driftgate.toml"
        self.assertIn(
            f'ExecStart="{prefix}/bin/driftgated" --config "{configuration}"',
            (prefix / "lib/systemd/system/driftgated.service").read_text(),
        )
        configuration.write_text("workers = 2\n")
        run(*install)
        self.assertEqual(configuration.read_text(), "workers = 2\n")


if __name__ == "__main__":
    unittest.main()
