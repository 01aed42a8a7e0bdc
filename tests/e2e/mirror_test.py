"""A capture as a ring of files, or from a mirror port that doubles it, is the clean capture."""

import struct
import unittest

from harness import Case

HEADER_BYTES = 24


def records_of(pcap):
    at = HEADER_BYTES
    while at < len(pcap):
        end = at + 16 + struct.unpack_from("<I", pcap, at + 8)[0]
        yield pcap[at:end]
        at = end


def time_of(record):
    return struct.unpack_from("<II", record)


def scan(start):
    """Synthetic: a home host tries 600 ports of another in ten minutes, and each is refused."""
    scanner, victim = bytes([10, 9, 0, 1]), bytes([10, 9, 0, 2])
    for port in range(1, 601):
        probe = (scanner + victim, 40000, port, 0x02)
        reset = (victim + scanner, port, 40000, 0x14)
        for turn, (addresses, source, destination, flags) in enumerate([probe, reset]):
            frame = bytes(12) + struct.pack(">HBxHH2xBB2x", 0x0800, 0x45, 40, port, 64, 6)
            frame += addresses + struct.pack(">HH8xBB6x", source, destination, 0x50, flags)
            yield struct.pack("<4I", start + port, 500 * turn, len(frame), len(frame)) + frame


class Mirror(Case):
    def setUp(self):
        super().setUp()
        self.clean = self.folder / "clean.pcap"
        self.json("synth", "--out", self.clean, "--flows", 1500)
        pcap = self.clean.read_bytes()
        self.header, records = pcap[:HEADER_BYTES], list(records_of(pcap))
        self.records = sorted([*records, *scan(time_of(records[0])[0])], key=time_of)
        self.clean.write_bytes(self.header + b"".join(self.records))

    def write_ring(self, records, files=121):
        """Its names have wrapped around, and do not sort as numbers."""
        ring = self.folder / "ring"
        ring.mkdir()
        for part in range(files):
            begin, end = (len(records) * edge // files for edge in (part, part + 1))
            name = f"trace.pcap{(part + 40) % files}"
            (ring / name).write_bytes(self.header + b"".join(records[begin:end]))
        return ring

    def assert_as_clean(self, *inputs):
        clean = self.json("flows", self.clean)["flows"]
        self.assertGreater(len(clean), 1000)
        self.assertTrue(self.json("flows", *inputs)["flows"] == clean)
        incidents = self.json("hunt", self.clean)["incidents"]
        self.assertTrue(incidents)
        self.assertEqual(self.json("hunt", *inputs)["incidents"], incidents)

    def test_a_ring_of_files(self):
        self.assert_as_clean(*sorted(self.write_ring(self.records).iterdir()))

    def test_a_ring_with_every_packet_twice(self):
        self.assert_as_clean(self.write_ring([r for r in self.records for _ in range(2)]))


if __name__ == "__main__":
    unittest.main()
