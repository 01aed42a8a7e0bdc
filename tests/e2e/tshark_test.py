"""Every sample capture and export, against what tshark, Zeek and the Community ID spec say."""

import json
import random
import struct
import subprocess
import unittest
from collections import Counter
from datetime import datetime

from harness import DATA, TIMEOUT, Case, needs_data

SAMPLES = DATA / "samples"
PORTED = {"tcp": 6, "udp": 17, "sctp": 132}
ICMP = {"icmp": 1, "icmpv6": 58}


def tshark(capture, *options):
    command = ["tshark", "-n", "-r", capture, "-T", "json", "--no-duplicate-keys", *options]
    output = subprocess.run(command, capture_output=True, timeout=TIMEOUT, check=True).stdout
    return [frame["_source"]["layers"] for frame in json.loads(output.decode(errors="replace"))]


def conversation(proto, source, destination):
    """The same both ways. ICMP's types are left to the Community ID."""
    if proto not in PORTED.values():
        source, destination = (source[0], 0), (destination[0], 0)
    return (proto, *sorted([source, destination]))


def ends_of(flow):
    return (flow["src_ip"], flow["src_port"]), (flow["dest_ip"], flow["dest_port"])


def innermost_conversation(frame):
    """Also how many IP headers lead to it. What an ICMP error quotes is not a packet."""
    seen, network, transport = Counter(), None, None
    for layer in frame["frame.protocols"][0].split(":"):
        seen[layer] += 1
        if layer in ("ip", "ipv6"):
            network, transport = layer, None
        elif layer in PORTED or layer in ICMP:
            transport = layer
        if layer in ICMP:
            break
    if not network:
        return None, 0

    def field(layer, name):
        return frame[f"{layer}.{name}"][seen[layer] - 1]

    proto = {**PORTED, **ICMP}.get(transport)
    proto = proto or int(field(network, "proto" if network == "ip" else "nxt"))
    ends = [
        (field(network, end), int(field(transport, end + "port")) if transport in PORTED else 0)
        for end in ("src", "dst")
    ]
    return conversation(proto, *ends), seen["ip"] + seen["ipv6"]


def tshark_conversations(capture):
    """Packets by conversation, and the Community IDs of those outside tunnels."""
    fields = "frame.protocols communityid ip.proto ipv6.nxt ip.frag_offset ipv6.fraghdr.offset"
    fields += " ip.id ipv6.fraghdr.ident ip.src ip.dst ipv6.src ipv6.dst _ws.malformed"
    fields += "".join(f" {name}.srcport {name}.dstport" for name in PORTED)
    options = ["--enable-protocol", "communityid", "-oip.defragment:0", "-oipv6.defragment:0"]
    packets, ids, firsts = Counter(), {}, {}
    for frame in tshark(capture, *options, *(f"-e{field}" for field in fields.split())):
        key, depth = innermost_conversation(frame)
        if not key:
            continue
        outer = {name: values[0] for name, values in frame.items()}
        datagram = tuple(map(outer.get, ["ip.src", "ip.id", "ipv6.src", "ipv6.fraghdr.ident"]))
        if int(outer.get("ip.frag_offset", 0)) or int(outer.get("ipv6.fraghdr.offset", 0)):
            # A later fragment joins its first's flow, unless it is a piece of a tunnel's packet.
            key, depth = firsts.get(datagram, (None, 0))
            packets[key] += depth == 1
            continue
        firsts[datagram] = key, depth
        packets[key] += 1
        # tshark's ID for ICMP with a malformed body is not the specification's.
        if depth == 1 and not (key[0] in ICMP.values() and "_ws.malformed" in outer):
            ids.setdefault(key, set()).add(outer["communityid"])
    return +packets, ids


def as_first_seen(row):
    """The ends and counts of a Zeek row, whose history has a caret if Zeek turned it around."""
    if "^" in row[15]:
        return row[4:6] + row[2:4] + row[18:20] + row[16:18]
    return row[2:6] + row[16:20]


def rejoined(flows):
    """Adds up each conversation's flows, since Zeek's timeouts are longer."""
    firsts = {}
    for flow in sorted(flows, key=lambda flow: flow["start"]):
        first = firsts.setdefault(flow["community_id"], flow)
        if first is not flow:
            ways = ("fwd", "bwd") if ends_of(flow) == ends_of(first) else ("bwd", "fwd")
            for count in ("packets", "bytes"):
                first[f"{count}_fwd"] += flow[f"{count}_{ways[0]}"]
                first[f"{count}_bwd"] += flow[f"{count}_{ways[1]}"]
    return list(firsts.values())


def capture_of(path, messages):
    """Wraps each export message in UDP, for tshark."""
    capture = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101)
    for message in messages:
        size = 28 + len(message)
        capture += struct.pack("<IIII", 0, 0, size, size)
        capture += struct.pack(">BxH4xBB2xII", 0x45, size, 64, 17, 1, 2)
        capture += struct.pack(">HHH2x", 2055, 2055, size - 20) + message
    path.write_bytes(capture)
    return path


def messages_in(file):
    """Among the samples, only files of NetFlow v5 and IPFIX hold several."""
    rest = file.read_bytes()
    while rest:
        version, count = struct.unpack_from(">HH", rest)
        size = {5: 24 + 48 * count, 10: count}.get(version, len(rest))
        yield rest[:size]
        rest = rest[size:]


def records_in(tree):
    if isinstance(tree, dict) and ("cflow.srcaddr" in tree or "cflow.srcaddrv6" in tree):
        yield {name.removeprefix("cflow."): value for name, value in tree.items()}
    elif isinstance(tree, (dict, list)):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from records_in(branch)


def direction(proto, source, destination, packets, octets):
    ports = (source[1], destination[1]) if proto in PORTED.values() else ()
    return proto, source[0], destination[0], *ports, packets, octets


def directions_of_record(record):
    """What each side sent, by the rules of docs/netflow.md."""

    def counts(*names):
        values = next((record[name] for name in names if name in record), [])
        return [int(value) for value in (values if isinstance(values, list) else [values])]

    octets, packets = counts("octets", "permanent_octets"), counts("packets", "permanent_packets")
    if "initiator_octets" in record:
        octets = counts("initiator_octets") + counts("responder_octets")
    elif not any(octets) and "post_octets" in record:
        octets, packets = counts("post_octets"), counts("post_packets")
    v6 = "v6" if record.get("srcaddr", "0.0.0.0") == "0.0.0.0" and "srcaddrv6" in record else ""
    ends = [
        (record.get(f"{end}addr{v6}"), int(record.get(f"{end}port", 0))) for end in ("src", "dst")
    ]
    translated = record.get("post_natdestination_ipv4_address", "0.0.0.0")
    if translated != "0.0.0.0" and not v6 and "fw_ext_event" not in record:
        ends[1] = translated, int(record.get("post_naptdestination_transport_port", ends[1][1]))
    for way, sent in enumerate(octets):
        if sent:
            count = packets[way] if packets else None
            yield direction(int(record["protocol"]), ends[way], ends[1 - way], count, sent)


def without_repeats(records):
    """In the samples, an ASA's teardown repeats each update, and one router exports in and out."""
    entering = {(*directions_of_record(r),) for r in records if r.get("direction") == "0"}
    return [
        record
        for record in records
        if not ("initiator_octets" in record and record.get("firewall_event") == "5")
        and not (record.get("direction") == "1" and (*directions_of_record(record),) in entering)
    ]


def directions_of_flow(flow):
    ends = ends_of(flow)
    for way, name in enumerate(["fwd", "bwd"]):
        if sent := flow[f"bytes_{name}"]:
            count = flow.get(f"packets_{name}")
            yield direction(flow["proto"], ends[way], ends[1 - way], count, sent)


def seconds_of(flow):
    start, end = (datetime.fromisoformat(flow[edge]) for edge in ("start", "end"))
    return (end - start).total_seconds()


@needs_data
class Captures(Case):
    # What has no flows says why.
    EMPTY = {"radiotap.pcap": "radiotap", "sll-arp-only.pcap": "not_ip"}
    # The frames that are copies of the one before, with the same IP id and checksum.
    COPIES = {"communityid-icmp.pcap": ["2"], "nflog.pcap": ["2", "3"], "qinq.pcap": ["2", "4"]}

    def flows(self, name):
        return self.json("flows", SAMPLES / name, "--format", "pcap")["flows"]

    def test_packets_and_community_ids_agree_with_tshark(self):
        captures = [file for file in sorted(SAMPLES.rglob("*")) if file.suffix.startswith(".pcap")]
        self.assertGreater(len(captures), 60)
        for capture in captures:
            with self.subTest(capture.name):
                if capture.name in self.EMPTY:
                    self.assert_fails(self.EMPTY[capture.name], "flows", capture)
                    continue
                packets, ids = Counter(), {}
                for flow in self.flows(capture):
                    key = conversation(flow["proto"], *ends_of(flow))
                    packets[key] += flow["packets_fwd"] + flow["packets_bwd"]
                    ids.setdefault(key, set()).add(flow["community_id"])
                if copies := self.COPIES.get(capture.name):
                    whole, capture = capture, self.folder / capture.name
                    subprocess.run(["editcap", whole, capture, *copies], check=True)
                their_packets, their_ids = tshark_conversations(capture)
                self.assertEqual(packets, their_packets)
                self.assertEqual({key: ids[key] for key in their_ids}, their_ids)

    def test_community_ids_are_those_of_the_specification(self):
        baseline = json.loads((SAMPLES / "pcap/expected/communityid-baseline.json").read_text())
        flows = [flow for file in SAMPLES.glob("pcap/communityid-*") for flow in self.flows(file)]
        ours = {(flow["proto"], *sorted(ends_of(flow))): flow["community_id"] for flow in flows}
        # The specification's RSVP capture, which has no ports, is not among the samples.
        baseline = [entry for entry in baseline if entry["sport"] is not None]
        self.assertEqual(len(baseline), 21)
        for entry in baseline:
            ends = sorted([(entry["saddr"], entry["sport"]), (entry["daddr"], entry["dport"])])
            self.assertEqual(ours.get((entry["proto"], *ends)), entry["communityid"], entry)

    def test_direction_packets_and_bytes_agree_with_zeek(self):
        logs = sorted(SAMPLES.glob("pcap/expected/*.zeek-conn.log"))
        # Zeek counts a mirror port's copies.
        logs = [log for log in logs if log.name.removesuffix(".zeek-conn.log") not in self.COPIES]
        self.assertEqual(len(logs), 6)
        for log in logs:
            with self.subTest(log.name):
                rows = [line.split("\t") for line in log.read_text().splitlines() if line[0] != "#"]
                # Zeek also logs a tunnel whose inner flows it logs.
                parents = {uid for row in rows for uid in row[20].split(",")}
                theirs = [as_first_seen(row) for row in rows if row[1] not in parents]
                keys = "src_ip src_port dest_ip dest_port".split()
                keys += "packets_fwd bytes_fwd packets_bwd bytes_bwd".split()
                flows = rejoined(self.flows("pcap/" + log.name.removesuffix(".zeek-conn.log")))
                self.assertCountEqual([[str(flow[key]) for key in keys] for flow in flows], theirs)


@needs_data
class Exports(Case):
    def assert_agree(self, files, capture):
        frames = tshark(capture, "-d", "udp.port==1-65535,cflow", "-J", "cflow")
        records = [record for record in records_in(frames) if any(directions_of_record(record))]
        count, records = len(records), without_repeats(records)
        if not records:
            self.assert_fails("found no flows", "flows", *files, "--format", "netflow")
            return 0
        flows = self.json("flows", *files, "--format", "netflow")["flows"]
        self.assertCountEqual(
            [way for flow in flows for way in directions_of_flow(flow)],
            [way for record in records for way in directions_of_record(record)],
        )
        # A flow that is one record lasts as long, give or take tshark's ignorance of wrapping.
        lengths = {}
        for record in records:
            ways = frozenset(directions_of_record(record))
            lengths.setdefault(ways, []).append(float(record.get("timedelta", -1)))
        for flow in flows:
            theirs = lengths.get(frozenset(directions_of_flow(flow)), [-1])
            if min(theirs) >= 0:
                self.assertLess(min(abs(seconds_of(flow) - length) for length in theirs), 1e-5)
        return count

    @staticmethod
    def by_vendor(folder, *suffixes):
        """Files whose names differ only from one of the suffixes on, templates first."""
        vendors = {}
        files = (SAMPLES / "netflow" / folder).iterdir()
        for file in sorted(files, key=lambda f: ("tpl" not in f.name and "templ" not in f.name, f)):
            name = file.stem
            for suffix in suffixes:
                name = name.partition(suffix)[0]
            vendors.setdefault(name, []).append(file)
        return vendors.items()

    def test_every_vendors_messages_give_the_records_that_tshark_decodes(self):
        records = 0
        for vendor, files in self.by_vendor("raw", "_data", "_tpl", "_opttpl"):
            with self.subTest(vendor):
                messages = [message for file in files for message in messages_in(file)]
                records += self.assert_agree(files, capture_of(self.folder / "all.pcap", messages))
        self.assertGreater(records, 190)

    def test_every_captured_export_gives_the_records_that_tshark_decodes(self):
        records, merged = 0, self.folder / "all.pcapng"
        for vendor, files in self.by_vendor("pcap", "-data", "-template"):
            with self.subTest(vendor):
                subprocess.run(["mergecap", "-a", "-w", merged, *files], check=True)
                records += self.assert_agree(files, merged)
        self.assertGreater(records, 60)


class Sflow(Case):
    @staticmethod
    def sample(draw):
        """A compact or expanded flow sample of a TCP packet in a VLAN, cut at any length."""

        def tagged(tag, body):
            return struct.pack(">II", tag, len(body)) + body

        size, kept = draw.randrange(100, 1500), draw.randrange(58, 100)
        frame = bytes(12) + struct.pack(">HHH", 0x8100, 7, 0x0800)
        frame += struct.pack(">BxH4xBB2xII", 0x45, size, 64, 6, *draw.sample(range(1, 4), 2))
        frame += struct.pack(">HH8xBB", *draw.sample([80, 40000, 40001], 2), 0x50, 0x10)
        frame = frame.ljust(kept + -kept % 4, b"\0")
        header = tagged(1, struct.pack(">4I", 1, size + 22, 4, kept) + frame)
        tag, layout = draw.choice([(1, ">8xI16xI"), (3, ">12xI24xI")])
        return tagged(tag, struct.pack(layout, 512, 2) + tagged(1001, bytes(16)) + header)

    def test_samples_are_the_packets_that_tshark_decodes(self):
        draw = random.Random(1)
        datagrams = [
            struct.pack(">7I", 5, 1, 9, 0, number, 1000, 5)
            + b"".join(self.sample(draw) for _ in range(5))
            for number in range(20)
        ]
        capture = capture_of(self.folder / "sflow.pcap", datagrams)
        fields = ["ip.src", "ip.dst", "ip.len", "tcp.srcport", "tcp.dstport"]
        theirs, ours = Counter(), Counter()
        for frame in tshark(capture, "-d", "udp.port==2055,sflow", *(f"-e{f}" for f in fields)):
            # The first IP header is the datagram's own.
            for src, dst, size, sport, dport in zip(*(frame[f][-5:] for f in fields)):
                theirs[(src, int(sport)), (dst, int(dport))] += int(size)
        for flow in self.json("flows", capture, "--format", "netflow")["flows"]:
            ours[ends_of(flow)] += flow["bytes_fwd"]
            ours[ends_of(flow)[::-1]] += flow["bytes_bwd"]
        self.assertGreater(len(theirs), 20)
        self.assertEqual(+ours, theirs)


if __name__ == "__main__":
    unittest.main()
