#include "lib/capture/read_buffer.h"
#include "tests/capture/frames.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

absl::Status ReadCapture(const std::string& path, FlowBatch& batch) {
  ReadReport report;
  ASSIGN_OR_RETURN(const auto source, OpenCapture(ReadingOf(File(std::fopen(path.c_str(), "rb"))),
                                                  FeatureSets().back(), {}, report));
  batch.Reset(source->schema());
  return source->Read(batch, SIZE_MAX);
}

TEST(Capture, ASynScanGivesOneFlowForEachProbe) {
  SKIP_WITHOUT_TEST_DATA();
  FlowBatch batch;
  ASSERT_OK(ReadCapture(TestData("samples/pcap/scan-syn.pcap"), batch));
  ASSERT_EQ(batch.size(), 1994);
  int lone = 0;
  for (size_t row = 0; row < batch.size(); ++row)
    lone += *batch.record(row).packets_fwd + *batch.record(row).packets_bwd == 1 ? 1 : 0;
  EXPECT_EQ(lone, 1986);
  for (const double value : batch.features().numbers.values()) ASSERT_TRUE(std::isfinite(value));
}

TEST(Capture, AnOrderlyCloseIsOneFlow) {
  SKIP_WITHOUT_TEST_DATA();
  FlowBatch batch;
  ASSERT_OK(ReadCapture(TestData("samples/cicflowmeter/sample.pcap"), batch));
  ASSERT_EQ(batch.size(), 1);
  EXPECT_EQ(*batch.record(0).packets_fwd + *batch.record(0).packets_bwd, 35);
}

TEST(Capture, ACutFileGivesTheFlowsSoFarAndTheCause) {
  SKIP_WITHOUT_TEST_DATA();
  const Scratch scratch;
  const std::string whole = ReadFile(TestData("samples/pcap/scan-syn.pcap"), 1 << 20).value();
  FlowBatch batch;
  EXPECT_THAT(ReadCapture(scratch.Write("cut.pcap", whole.substr(0, 10'000)), batch),
              FailsWith("truncated"));
  EXPECT_GT(batch.size(), 100);
}

TEST(Capture, RefusesOtherLinkTypesByName) {
  SKIP_WITHOUT_TEST_DATA();
  FlowBatch batch;
  EXPECT_THAT(ReadCapture(TestData("samples/pcap/radiotap.pcap"), batch), FailsWith("radiotap"));
}

class CaptureFileTest : public testing::Test {
 protected:
  // As a ring.
  std::vector<std::string> Read(const std::vector<std::string>& files) {
    std::vector<std::string> events;
    std::shared_ptr<OpenFlows> ring;
    for (const std::string& file : files) {
      source_ =
          OpenCapture(ReadingOfText(file), FeatureSets().front(),
                      {.sightings = true, .ring = &ring, .more_follow = &file != &files.back()},
                      report_)
              .value();
      std::ranges::move(EventsOf(*source_), std::back_inserter(events));
    }
    return events;
  }

  absl::Status ReadBatch(const std::string& file) {
    ASSIGN_OR_RETURN(source_, OpenCapture(ReadingOfText(file), FeatureSets().front(), {}, report_));
    batch_.Reset(source_->schema());
    return source_->Read(batch_, SIZE_MAX);
  }

  // pcapng blocks, big-endian.
  static std::string Block(int type, std::string body) {
    body.resize((body.size() + 3) / 4 * 4);
    const std::string size = Unhex(fmt::format("{:08x}", 12 + body.size()));
    return Unhex(fmt::format("{:08x}", type)) + size + body + size;
  }
  static std::string Section() {
    return Block(0x0a0d0d0a, Unhex("1a2b3c4d00010000ffffffffffffffff"));
  }
  static std::string PacketOn(int interface, uint64_t ticks, const std::string& frame) {
    return Block(6, Unhex(fmt::format("{:08x}{:016x}{:08x}", interface, ticks, frame.size())) +
                        Sized(4, frame));
  }

  ReadReport report_;
  std::unique_ptr<FlowSource> source_;
  FlowBatch batch_;
};

TEST_F(CaptureFileTest, EachInterfaceOfAPcapngFileHasItsOwnLinkAndClock) {
  const std::string ethernet = std::string(12, 'm') + Unhex("0800");
  const std::string file =
      Section() + Block(1, Unhex("00650000000000ff")) +
      // In nanoseconds, from 100 s.
      Block(1, Unhex("000100000000ffff0009000109000000000e00080000000000000064")) +
      Block(1, Unhex("007f000000000000")) + Block(10, std::string(2 << 20, 's')) +
      PacketOn(0, 101'000'000, IpPacket(1, 5000, 53, 0)) + PacketOn(2, 0, "radio") +
      PacketOn(1, 1'500'000'000, ethernet + IpPacket(2, 53, 5000, 0));
  ASSERT_OK(ReadBatch(file));
  ASSERT_EQ(batch_.size(), 1);
  EXPECT_EQ(batch_.record(0).packets_bwd, 1);
  EXPECT_EQ(batch_.record(0).end, FromEpochSeconds(101.5));
  EXPECT_THAT(report_.skipped.counts(), ElementsAre(Pair("unknown_link_type", 1)));
  EXPECT_THAT(report_.warnings, ElementsAre(HasSubstr("radiotap")));

  EXPECT_THAT(ReadBatch(file.substr(0, file.size() - 1)), FailsWith("packet 2: the file is trunc"));
  EXPECT_EQ(batch_.size(), 1);
  EXPECT_THAT(ReadBatch(file + Section() + PacketOn(0, 0, "")), FailsWith("never described"));
}

TEST_F(CaptureFileTest, NamesAnUnusualEtherTypeOnce) {
  std::string file = Section() + Block(1, Unhex("000100000000ffff"));
  for (const char* type : {"0806", "88b5", "88b5"})
    file += PacketOn(0, 0, std::string(12, 'm') + Unhex(type) + "body");
  ASSERT_OK(ReadBatch(file));
  EXPECT_THAT(report_.skipped.counts(), ElementsAre(Pair("not_ip", 3)));
  EXPECT_THAT(report_.warnings, ElementsAre(HasSubstr("ethertype 0x88b5")));
}

// A lookup and a connection each second, which take a few seconds.
std::vector<TimedFrame> OverlappingConversations(int id) {
  std::vector<TimedFrame> frames;
  for (int i = 0; i < 300; ++i) {
    const auto add = [&](int after, const std::string& packet) {
      frames.push_back({std::chrono::seconds(i + after), packet});
    };
    add(0, IpPacket(id, 2000 + i, 53, 0, DnsQuery(i, "a")));
    add(1, IpPacket(id, 53, 2000 + i, 0, DnsAnswer(i, "a")));
    add(1, IpPacket(id, 2000 + i, 80, kSyn));
    add(2, IpPacket(id, 80, 2000 + i, kSyn | kAck));
    add(5, IpPacket(id, 2000 + i, 80, kRst));
  }
  std::ranges::stable_sort(frames, {}, &TimedFrame::time);
  return frames;
}

TEST_F(CaptureFileTest, ARingOfFilesIsOneCapture) {
  const std::vector<TimedFrame> frames = OverlappingConversations(1);
  std::vector<std::string> files = {PcapOf({})};
  for (size_t at = 0; at < frames.size(); at += 12)
    files.push_back(PcapOf(std::span(frames).subspan(at, 12)));
  const std::vector<std::string> whole = Read({PcapOf(frames)});
  EXPECT_EQ(whole.size(), 900);
  EXPECT_TRUE(Read(files) == whole);
}

TEST_F(CaptureFileTest, AFileThatGoesBackInTimeIsAnotherCapture) {
  const std::string file = PcapOf(std::span<const TimedFrame>(
      {{Duration(0), IpPacket(1, 1, 2, 0)}, {Duration(20'000), IpPacket(2, 2, 1, 0)}}));
  EXPECT_THAT(Read({file, file}), ElementsAre("1>2 1/1", "1>2 1/1"));
  EXPECT_THAT(report_.adjusted.counts(), IsEmpty());
}

TEST_F(CaptureFileTest, AMirrorPortsCopiesCountOnceEvenFromBehindARouter) {
  for (const int id : {0, 7}) {
    const std::vector<TimedFrame> clean = OverlappingConversations(id);
    std::vector<TimedFrame> mirrored;
    for (TimedFrame frame : clean) {
      mirrored.push_back(frame);
      --frame.bytes[8];   // The time to live,
      ++frame.bytes[10];  // and so the checksum.
      mirrored.push_back(frame);
    }
    EXPECT_TRUE(Read({PcapOf(mirrored)}) == Read({PcapOf(clean)}));
  }
  EXPECT_THAT(report_.skipped.counts(), ElementsAre(Pair("duplicate_packet", 3000)));
}

TEST_F(CaptureFileTest, ASenderThatRepeatsItselfIsNoMirror) {
  std::vector<TimedFrame> frames = OverlappingConversations(0);
  for (int i = 0; i < 1000; ++i)
    frames.push_back({frames.back().time + Duration(50), IpPacket(0, 1, 2, 0, "flood")});
  EXPECT_THAT(Read({PcapOf(frames)}), testing::Contains("1>2 1000/0"));
}

TEST_F(CaptureFileTest, OneSidedTrafficIsSaidAndLooksLikeNoScan) {
  std::vector<TimedFrame> frames = {{{}, IpPacket(1, 3000, 53, 0)},
                                    {{}, IpPacket(1, 3000, 22, kSyn)}};
  for (int port = 2000; port < 2005; ++port) {
    for (const int flags : {kSyn, kAck}) frames.push_back({{}, IpPacket(1, port, 80, flags)});
  }
  frames.push_back({{}, IpPacket(1, 123, 4000, 0)});
  ASSERT_OK(ReadBatch(PcapOf(frames)));
  ASSERT_EQ(batch_.size(), 8);
  for (size_t row = 0; row < batch_.size(); ++row) {
    const FlowRecord& flow = batch_.record(row);
    EXPECT_LT(flow.dest_port, 1024);
    EXPECT_EQ(flow.outcome, flow.dest_port == 22 ? v1::OUTCOME_UNANSWERED : v1::OUTCOME_ANSWERED);
  }
  EXPECT_THAT(report_.warnings, ElementsAre(HasSubstr("one-sided")));
}

}  // namespace
}  // namespace driftgate
