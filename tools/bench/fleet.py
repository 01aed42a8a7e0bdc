#!/usr/bin/env python3
"""What 100 simulated sensors cost a real coordinator, in windows, incidents and history.

Usage: tools/bench/fleet.py [BIN]. It needs nats-server, and the programs of `tools/test` in BIN
(build/bin). The traffic is synthetic.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

BIN = Path(sys.argv[1] if len(sys.argv) > 1 else "build/bin").resolve()
SENSORS = 100
BATCH_FLOWS = 1024
# Enough for each sensor's reference to be learnt.
WARM_UP = (9, 4)
# Windows of each sensor, and batches in each window.
CASES = [(5, 4), (5, 40), (5, 400), (10, 4), (20, 4)]
SITE_HOSTS, SITE_DAYS = 20, 2


def run(program: str, *arguments: object) -> str:
    command = [str(BIN / program), *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def started(command: list[str], log: Path, ready: str) -> Iterator[int]:
    with open(log, "w") as file, subprocess.Popen(command, stderr=file) as process:
        try:
            while ready not in log.read_text():
                if process.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.05)
            yield process.pid
        finally:
            process.terminate()


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def await_status(key: str, value: int) -> None:
    while json.loads(run("driftgate", "status", "--json"))[key] < value:
        time.sleep(0.5)


def start_coordinator(folder: Path, stack: ExitStack, *flags: object) -> tuple[str, int, int]:
    """Returns the address of its NATS server, and the process ids of the two."""
    key = folder / "key"
    run("driftgate", "fleet", "keygen", "--out", key)
    nats = [shutil.which("nats-server") or "/usr/sbin/nats-server", "--jetstream"]
    nats += ["--addr", "127.0.0.1", "--port", "-1", "--store_dir", str(folder)]
    server = stack.enter_context(started(nats, folder / "nats.log", "Server is ready"))
    address = re.findall(r"client connections on (\S+)", (folder / "nats.log").read_text())[0]
    daemon = [str(BIN / "driftgated"), "--state-dir", str(folder), *map(str, flags)]
    for setting in ("role=coordinator", f"nats.servers={address}", f"fleet.signing_key={key}"):
        daemon += ["--set", setting]
    pid = stack.enter_context(started(daemon, folder / "log", "is listening on"))
    os.environ["DRIFTGATE_SERVER"] = f"unix:{folder}/api.sock"
    return address, server, pid


def simulate(address: str, *arguments: object) -> list[int]:
    """The bytes, windows and findings that the sensors sent."""
    return list(map(int, run("driftgate_sensors", address, SENSORS, *arguments).split()))


def measure_windows(folder: Path, stack: ExitStack) -> None:
    capture, model = folder / "office.pcap", folder / "first.model"
    run("driftgate", "synth", "--out", capture, "--flows", 70_000)
    run(
        "driftgate", "train", capture, "--label-rules", folder / "office.rules.toml", "--out", model
    )
    address, server, pid = start_coordinator(folder, stack, "--model", model)
    print(f"The coordinator starts at {megabytes(pid):.0f} MB.\n")
    print(
        "| Windows | Flows | Coordinator (CPU s) | ms a window | NATS (CPU s) | kB a window | MB |"
    )
    print("|--:|--:|--:|--:|--:|--:|--:|")
    total = 0
    for each, batches in [WARM_UP, *CASES]:
        before, server_before = processor_seconds(pid), processor_seconds(server)
        sent, windows, _ = simulate(address, capture, model, each, batches)
        total += windows
        await_status("windows", total)
        seconds = processor_seconds(pid) - before
        if (each, batches) != WARM_UP:
            server_seconds = processor_seconds(server) - server_before
            print(
                f"| {windows:,} | {windows * batches * BATCH_FLOWS:,} | {seconds:.1f} "
                f"| {1000 * seconds / windows:.1f} | {server_seconds:.1f} "
                f"| {sent / windows / 1000:.0f} | {megabytes(pid):.0f} |",
                flush=True,
            )


def measure_sites(folder: Path, stack: ExitStack) -> None:
    office = folder / "office"
    run("driftgate", "synth", "--office", office, "--hosts", SITE_HOSTS, "--days", SITE_DAYS)
    alone = json.loads(run("driftgate", "hunt", office, "--json"))
    address, server, pid = start_coordinator(folder, stack)
    sent, windows, findings = simulate(address, office)
    await_status("windows", windows)
    # The findings and the history may still be on their way.
    seconds = 0.0
    while (now := processor_seconds(pid)) - seconds > 0.2:
        seconds = now
        time.sleep(2)
    text = run("driftgate", "status", "--json")
    status = json.loads(text)
    urgent = sum(each["severity"] in ("medium", "high") for each in alone["incidents"])
    print(
        f"\n{SENSORS} sites, each of {SITE_HOSTS} hosts for {SITE_DAYS} days, sent "
        f"{sent / 1e6:.0f} MB: {windows:,} windows, {findings:,} findings and the history of "
        f"{SENSORS * alone['flows']:,} flows. The coordinator took {seconds:.0f} CPU s and "
        f"{megabytes(pid):.0f} MB, and NATS {processor_seconds(server):.0f} CPU s. It has "
        f"{status['incidents']['medium'] + status['incidents']['high']} incidents that need a "
        f"person, and `hunt` finds {urgent} at each site. The history takes "
        f"{sum(path.stat().st_size for path in folder.glob('history.db*')) / 1e6:.0f} MB, and the "
        f"status {len(text) / 1000:.0f} kB."
    )


if __name__ == "__main__":
    for measure in (measure_windows, measure_sites):
        with tempfile.TemporaryDirectory() as temporary, ExitStack() as processes:
            measure(Path(temporary), processes)
