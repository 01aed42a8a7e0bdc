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


class Mirror(Case):
    def setUp(self):
        super().setUp()
        self.clean = self.folder / "clean.pcap"
        self.json("synth", "--out", self.clean, "--flows", 1500)
        pcap = self.clean.read_bytes()
        self.header, self.records = pcap[:HEADER_BYTES], list(records_of(pcap))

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
