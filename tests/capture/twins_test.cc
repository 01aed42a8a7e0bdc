// Each fast path of lib/capture beside a plain twin.
#include <absl/strings/escaping.h>
#include <pcap/pcap.h>

#include "lib/capture/meter.h"
#include "lib/capture/packet_blocks.h"
#include "tests/support/lanes.h"
#include "tests/support/mutation.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

// Raw IP: TCP, a UDP fragment, ICMP and junk, cut to any length. A few records are odd.
std::string RandomCapture(uint32_t magic, int records, Random& random) {
  constexpr std::array<const char*, 4> kFrames = {
      "4500002800000000400600000a0000010a000002003500360000000700000000501200000000",
      "4500001c00072001401100000a0000030a0000020035003600080000",
      "4500001c00000000400100000a0000010a0000040800000000000000", "ff"};
  std::string file;
  const auto add = [&](std::initializer_list<size_t> words) {
    for (const uint32_t word : words) file.append(reinterpret_cast<const char*>(&word), 4);
  };
  add({magic, 4 << 16 | 2, 0, 0, /*snap length*/ 36, /*raw IP*/ 101});
  for (int i = 0; i < records; ++i) {
    std::string frame = absl::HexStringToBytes(kFrames[random.Below(kFrames.size())]);
    frame.resize(i == 500 ? 200'000 : random.Below(80));
    add({random.Below(UINT32_MAX), random.Below(i % 50 == 0 ? UINT32_MAX : 1'000'000), frame.size(),
         random.Below(100)});
    file += frame;
  }
  return file;
}

std::string Summary(const Packet& p) {
  return fmt::format("{} {}:{} {}:{} {} {} {} {} {} {}", p.time.time_since_epoch().count(),
                     p.from.address.ToString(), p.from.port, p.to.address.ToString(), p.to.port,
                     p.proto, p.tcp_flags, p.tcp_sequence, p.ip_bytes, p.payload_bytes,
                     p.fragment.has_value());
}

struct Reading {
  std::vector<std::string> packets;
  ReadReport report;
  std::string error;
};

Reading DecodeByLibpcap(std::string file) {
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  pcap_t* handle = pcap_fopen_offline(fmemopen(file.data(), file.size(), "r"), error.data());
  Reading decoded;
  DuplicateFilter duplicates;
  pcap_pkthdr* header = nullptr;
  for (const uint8_t* bytes = nullptr; pcap_next_ex(handle, &header, &bytes) == 1;) {
    const std::chrono::seconds whole(static_cast<uint32_t>(header->ts.tv_sec));
    Packet packet{.time = Time(whole + Duration(header->ts.tv_usec))};
    const std::string_view skip =
        header->ts.tv_usec < 0
            ? "bad_time"
            : DecodeFrame(Link::kRawIp, {bytes, header->caplen}, header->len, packet);
    if (skip.empty() && duplicates.IsCopy(packet)) {
      decoded.report.skipped.Add("duplicate_packet");
    } else if (skip.empty()) {
      decoded.packets.push_back(Summary(packet));
    } else {
      decoded.report.skipped.Add(skip);
    }
  }
  decoded.error = pcap_geterr(handle);
  pcap_close(handle);
  return decoded;
}

// In pieces of any size, as from a pipe.
PacketReader ReaderOfPieces(std::string_view file) {
  return PacketReader::OpenFile([file, random = Random(1, "pieces")](std::span<char> out) mutable {
           const size_t size = file.copy(out.data(), std::min(out.size(), 1 + random.Below(5000)));
           file.remove_prefix(size);
           return size;
         })
      .value();
}

void ExpectToReadAsLibpcap(const std::string& file, bool read_ahead) {
  PacketInspector inspector(/*reads_names=*/false);
  Lanes lanes(3);
  PacketBlocks blocks(ReaderOfPieces(file), inspector, read_ahead ? &lanes : nullptr);
  Reading ours;
  lanes.RunBeside([&] {
    while (!blocks.ended()) {
      for (const Packet& packet : blocks.Next(ours.report).packets)
        ours.packets.push_back(Summary(packet));
    }
  });
  const Reading theirs = DecodeByLibpcap(file);
  EXPECT_TRUE(ours.packets == theirs.packets);
  EXPECT_EQ(ours.report.skipped.counts(), theirs.report.skipped.counts());
  EXPECT_EQ(blocks.status().ok(), theirs.error.empty());
  EXPECT_THAT(MessageOf(blocks.status()), HasSubstr(theirs.error));
}

TEST(Twins, RecordsAreLibpcapsWithOrWithoutReadingAhead) {
  Random random(1, "captures");
  ExpectToReadAsLibpcap(RandomCapture(0xa1b2c3d4, 20'000, random), /*read_ahead=*/true);
  ExpectToReadAsLibpcap(RandomCapture(0xa1b23c4d, 5000, random), /*read_ahead=*/false);
}

TEST(Twins, DamageIsWhatLibpcapSaysItIs) {
  Random random(1, "damage");
  for (int i = 0; i < 200; ++i) {
    const std::string file = RandomCapture(0xa1b2c3d4, 20, random);
    ExpectToReadAsLibpcap(file.substr(0, 24) + Mutated(file.substr(24), "\x01\xff", 2, random),
                          i % 2 == 0);
  }
}

TEST(PacketBlocks, CanBeLeftBeforeTheEndWhileReadingAhead) {
  Random random(1, "captures");
  const std::string file = RandomCapture(0xa1b2c3d4, 20'000, random);
  PacketInspector inspector(/*reads_names=*/true);
  BesideLanes(3, [&](Lanes& lanes) {
    PacketBlocks blocks(ReaderOfPieces(file), inspector, &lanes);
    ReadReport report;
    for (int block = 0; block < 3; ++block) EXPECT_FALSE(blocks.Next(report).packets.empty());
    EXPECT_FALSE(blocks.ended());
  });
}

TEST(Twins, TheMetersTableTellsTuplesApartAsAnOrderedMapDoes) {
  Random random(1, "tuples");
  const auto any_end = [&] {
    constexpr std::array<const char*, 4> kAlike = {"1.0.0.0", "100::", "100::1", "1.0.0.1"};
    return Endpoint{IpAddress::Parse(kAlike[random.Below(4)]).value(),
                    static_cast<uint16_t>(random.Below(3))};
  };
  using Tuple = std::tuple<Endpoint, Endpoint, uint8_t>;
  std::map<Tuple, std::array<uint64_t, 2>> expected;
  ReadReport report;
  FlowMeter meter({}, report);
  for (int i = 0; i < 3000; ++i) {
    const Packet packet{.from = any_end(), .to = any_end(), .proto = i % 2 == 0 ? kUdp : kSctp};
    meter.Add(packet);
    const Tuple reversed(packet.to, packet.from, packet.proto);
    const bool is_reply = packet.from != packet.to && expected.contains(reversed);
    ++(is_reply ? expected[reversed][1] : expected[{packet.from, packet.to, packet.proto}][0]);
  }
  meter.Flush();
  decltype(expected) metered;
  for (MeteredFlow flow; meter.Take(flow);) {
    const FlowRecord& r = flow.record;
    metered[{{r.src_ip, *r.src_port}, {r.dest_ip, *r.dest_port}, *r.proto}] = {*r.packets_fwd,
                                                                               *r.packets_bwd};
  }
  EXPECT_TRUE(metered == expected);
}

}  // namespace
}  // namespace driftgate
