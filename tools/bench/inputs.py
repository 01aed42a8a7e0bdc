"""The benchmarks' inputs. Each function returns the path of a file that is made once."""

import datetime
import gzip
import itertools
import json
import math
import random
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import BIN, Bench, Unmeasured, run

Record = dict[str, Any]

DRIFTGATE = BIN / "driftgate"
FLOWS = 200_000
PACKETS = 3_000_000
LOG_LINES = 1_000_000
MINUTES = 2
SITE_LINES = 5_000_000


def table(bench: Bench, rows: int = 1_000_000) -> Path:
    """Rows drawn at random from both pools of unsw-recon."""

    def make(path: Path) -> None:
        lines = []
        for role in ("reference", "current"):
            with gzip.open(bench.pool(role), "rt") as pool:
                header, *body = pool
            lines += body
        with open(path, "w") as out:
            out.write(header)
            out.writelines(random.Random(1).choices(lines, k=rows))

    return bench.made(f"unsw-recon-{rows}.csv", make)


def paper_model(bench: Bench) -> Path:
    train = [DRIFTGATE, "train", bench.pool("reference"), "--learner", "svm", "--out"]
    return bench.made("paper.model", lambda path: run([*train, path]))


def synthetic_capture(bench: Bench, flows: int = FLOWS) -> Path:
    """The demo's scenario at a busy link's pace. Its label rules are rules_of(path)."""

    def make(path: Path) -> None:
        minutes = max(1, MINUTES * flows // FLOWS)
        run([DRIFTGATE, "synth", "--flows", flows, "--minutes", minutes, "--out", path])
        rules_of(path).rename(bench.work / f"synthetic-{flows}.rules.toml")

    return bench.made(f"synthetic-{flows}.pcap", make)


def rules_of(capture_path: Path) -> Path:
    return capture_path.with_suffix(".rules.toml")


def default_model(bench: Bench, features: str) -> Path:
    """What `train` makes of the synthetic capture by default, with these features."""
    source = synthetic_capture(bench)
    train = [DRIFTGATE, "train", source, "--label-rules", rules_of(source), "--features", features]
    return bench.made(f"{features}.model", lambda path: run([*train, "--out", path]))


def records_of(pcap: bytes) -> Iterator[bytes]:
    at = 24
    while at < len(pcap):
        end = at + 16 + struct.unpack_from("<I", pcap, at + 8)[0]
        yield pcap[at:end]
        at = end


def is_mid_connection(record: bytes) -> bool:
    """Whether a record of the synthetic capture is TCP without SYN, FIN or RST."""
    ip = 16 + (18 if record[28:30] == b"\x81\x00" else 14)
    proto, tcp = (record[ip + 9], ip + 20) if record[ip] >> 4 == 4 else (record[ip + 6], ip + 40)
    return proto == 6 and record[tcp + 13] & 0x07 == 0


def capture(bench: Bench) -> Path:
    """The synthetic capture, with its connections thinned at random to PACKETS in all."""

    def make(path: Path) -> None:
        pcap = synthetic_capture(bench).read_bytes()
        spare = [is_mid_connection(record) for record in records_of(pcap)]
        candidates = list(itertools.compress(itertools.count(), spare))
        dropped = set(random.Random(1).sample(candidates, len(spare) - PACKETS))
        with open(path, "wb") as out:
            out.write(pcap[:24])
            out.writelines(record for i, record in enumerate(records_of(pcap)) if i not in dropped)

    return bench.made("thinned.pcap", make)


def log_flows(bench: Bench) -> Iterator[Record]:
    """LOG_LINES flows: those of the synthetic capture, again and again as time goes on."""
    lines = run([DRIFTGATE, "flows", synthetic_capture(bench)]).output.splitlines()
    for number, line in enumerate(itertools.islice(itertools.cycle(lines), LOG_LINES)):
        flow = json.loads(line)
        later = datetime.timedelta(minutes=MINUTES * (number // len(lines)))
        for key in ("start", "end"):
            flow[key] = datetime.datetime.fromisoformat(flow[key]) + later
        flow["proto"] = {6: "tcp", 17: "udp"}.get(flow["proto"], "icmp")
        flow["service"] = {53: "dns", 80: "http", 443: "ssl", 22: "ssh"}.get(flow["dest_port"])
        yield flow


def zeek_line(flow: Record, draw: random.Random) -> Record:
    answered = flow["packets_bwd"] > 0
    return {
        "ts": flow["start"].timestamp(),
        "uid": f"C{draw.getrandbits(68):017x}",
        "id.orig_h": flow["src_ip"],
        "id.orig_p": flow["src_port"],
        "id.resp_h": flow["dest_ip"],
        "id.resp_p": flow["dest_port"],
        "proto": flow["proto"],
        "service": flow["service"],
        "duration": flow["end"].timestamp() - flow["start"].timestamp() or None,
        "orig_bytes": max(0, flow["bytes_fwd"] - 40 * flow["packets_fwd"]),
        "resp_bytes": max(0, flow["bytes_bwd"] - 40 * flow["packets_bwd"]),
        "conn_state": "SF" if answered else "S0",
        "local_orig": flow["src_ip"].startswith("10."),
        "local_resp": flow["dest_ip"].startswith("10."),
        "missed_bytes": 0,
        "history": {"tcp": "ShADadfF" if answered else "S", "udp": "Dd"}.get(flow["proto"]),
        "orig_pkts": flow["packets_fwd"],
        "orig_ip_bytes": flow["bytes_fwd"],
        "resp_pkts": flow["packets_bwd"],
        "resp_ip_bytes": flow["bytes_bwd"],
    }


def eve_line(flow: Record, draw: random.Random) -> Record:
    start, end = (flow[key].strftime("%Y-%m-%dT%H:%M:%S.%f%z") for key in ("start", "end"))
    icmp = flow["proto"] == "icmp"
    flags = {"tcp_flags": "1b", "tcp_flags_ts": "1b", "tcp_flags_tc": "1b"}
    flags |= {"syn": True, "fin": True, "psh": True, "ack": True, "state": "closed"}
    return {
        "timestamp": end,
        "flow_id": draw.getrandbits(51),
        "event_type": "flow",
        "src_ip": flow["src_ip"],
        "src_port": None if icmp else flow["src_port"],
        "dest_ip": flow["dest_ip"],
        "dest_port": None if icmp else flow["dest_port"],
        "proto": flow["proto"].upper(),
        "icmp_type": flow["src_port"] if icmp else None,
        "icmp_code": 0 if icmp else None,
        "app_proto": flow["service"],
        "flow": {
            "pkts_toserver": flow["packets_fwd"],
            "pkts_toclient": flow["packets_bwd"],
            "bytes_toserver": flow["bytes_fwd"] + 14 * flow["packets_fwd"],
            "bytes_toclient": flow["bytes_bwd"] + 14 * flow["packets_bwd"],
            "start": start,
            "end": end,
            "age": (flow["end"] - flow["start"]).seconds,
            "state": "closed" if flow["packets_bwd"] else "new",
            "reason": "timeout",
            "alerted": False,
        },
        "tcp": flags if flow["proto"] == "tcp" else None,
    }


def log(bench: Bench, kind: str) -> Path:
    """Synthetic flows with the keys that "zeek" or "eve" gives them."""
    line_of = {"zeek": zeek_line, "eve": eve_line}[kind]

    def make(path: Path) -> None:
        draw = random.Random(1)
        with open(path, "w") as out:
            for flow in log_flows(bench):
                line = {key: v for key, v in line_of(flow, draw).items() if v is not None}
                print(json.dumps(line, separators=(",", ":")), file=out)

    return bench.made(f"{kind}.json", make)


def site_log(bench: Bench, lines: int = SITE_LINES) -> Path:
    """A real conn log of 10.20.0.0/16, as a larger site in which each host has copies.

    Each copy is in another /16 and has peers of its own, or they would all count as common."""
    if not bench.site or not bench.site.exists():
        raise Unmeasured("name a gzipped conn log of the network 10.20.0.0/16 with --site")

    def moved(address: str, copy: int) -> str:
        if ":" in address:
            return address
        first, second, rest = address.split(".", 2)
        return f"{first}.{(int(second) + copy) % 256}.{rest}"

    def make(path: Path) -> None:
        with gzip.open(bench.site, "rt") as source:
            text = source.readlines()
        rows = [line.split("\t") for line in text if not line.startswith("#")]
        copied = (
            [ts, f"{uid}{copy:x}", moved(client, copy), port, moved(server, copy), *rest]
            for ts, uid, client, port, server, *rest in rows
            for copy in range(math.ceil(lines / len(rows)))
        )
        with open(path, "w") as out:
            out.writelines(itertools.takewhile(lambda line: line.startswith("#"), text))
            out.writelines("\t".join(row) for row in itertools.islice(copied, lines))

    return bench.made(f"site-{lines}.log", make)


def gzipped_logs(bench: Bench) -> Path:
    """The start of site_log, as a folder of 20 rotated logs."""

    def make(folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        with open(site_log(bench)) as log:
            header = [next(log)]
            while not header[-1].startswith("#types"):
                header.append(next(log))
            for hour in range(20):
                with gzip.open(folder / f"conn.{hour:02}.log.gz", "wt", compresslevel=6) as out:
                    out.write("".join([*header, *itertools.islice(log, 100_000)]))

    return bench.made("gzipped", make)


def office(bench: Bench, hosts: int) -> Path:
    """A day of a synthetic office, as a folder of Zeek's logs with names."""
    synth = [DRIFTGATE, "synth", "--hosts", hosts, "--days", 1, "--office"]
    return bench.made(f"office-{hosts}", lambda path: run([*synth, path]))
