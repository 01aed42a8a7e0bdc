"""A machine in a folder, for `init` and `doctor`: its unit, and the logs of a synthetic site."""

import ctypes
import json
import os
import subprocess
import time
import unittest
from pathlib import Path

from harness import BIN, Case

UNIT = Path(__file__).resolve().parents[2] / "deploy/systemd/driftgated.service.in"
NEW_MOUNTS = 0x20000

needs_root = unittest.skipUnless(os.geteuid() == 0, "only root can act as the service's user")


def connection(client, server, at, port=443, replies=9):
    record = {"ts": at, "uid": f"C{client}-{server}-{at}", "id.orig_h": client}
    record |= {"id.orig_p": 40000 + int(at) % 20000, "id.resp_h": server, "id.resp_p": port}
    record |= {"proto": "tcp", "duration": 0.2, "history": "ShADadFf" if replies else "SADF"}
    record |= {"orig_pkts": 9, "orig_ip_bytes": 2500}
    return json.dumps(record | {"resp_pkts": replies, "resp_ip_bytes": 300 * replies}) + "\n"


def browsing(network="10.1.2", ahead=-60, **options):
    """60 flows: 20 hosts that each visit three of 30 servers."""
    start = time.time() + ahead
    return "".join(
        connection(f"{network}.{1 + n % 20}", f"198.18.{n % 30}.7", start + n / 2, **options)
        for n in range(60)
    )


def beacon(host="10.1.2.66"):
    start = int(time.time()) - 1300
    return "".join(connection(host, "198.51.100.7", start + 30 * n, 4444) for n in range(40))


class MachineCase(Case):
    def setUp(self):
        super().setUp()
        self.folder.chmod(0o755)
        self.config = self.folder / "etc/driftgate/driftgate.toml"
        self.drop_in = self.folder / "etc/systemd/system/driftgated.service.d/init.conf"

    def put(self, name, text=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def install_unit(self, etc="/etc", folder="usr/lib/systemd/system"):
        """The packaged one, for a user that every machine has."""
        text = UNIT.read_text().replace("@CMAKE_INSTALL_FULL_SYSCONFDIR@", str(etc))
        self.put(f"{folder}/driftgated.service", text.replace("User=driftgate", "User=nobody"))

    def doctor(self, *flags):
        """The problems by cause. The exit status must say whether there are any."""
        command = [BIN / "driftgate", "doctor", "--json", *flags]
        result = subprocess.run(command, env=self.environment, capture_output=True)
        problems = json.loads(result.stdout)["problems"]
        self.assertEqual(result.returncode, 1 if problems else 0)
        self.assertTrue(all(problem["message"] and problem["advice"] for problem in problems))
        return {problem["cause"]: problem for problem in problems}

    def enter_mount_namespace(self):
        if ctypes.CDLL(None).unshare(NEW_MOUNTS) != 0:
            self.skipTest("a namespace needs CAP_SYS_ADMIN")
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)

    def mount_small_disk(self, path):
        """Only after `enter_mount_namespace`."""
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", path], check=True)
        self.addCleanup(subprocess.run, ["umount", "--lazy", path], check=True)
