#include "lib/ingest/formats/netflow/exports.h"

#include "lib/ingest/formats/netflow/collector.h"
#include "tests/capture/frames.h"
#include "tests/netflow/messages.h"
#include "tests/support/testing.h"
#include "tests/support/udp.h"

namespace driftgate {
namespace {

std::string TemplateMessage() { return Netflow9(Set(0, Template(256))); }
std::string DataMessage(int port) { return Netflow9(Set(256, Counts(port, 80, 1))); }

class ExportFileTest : public testing::Test {
 protected:
  absl::Status Read(const std::string& bytes, bool more_follow = false) {
    File file(std::fopen(scratch_.Write("exports", bytes).c_str(), "rb"));
    ASSIGN_OR_RETURN(
        const auto source,
        OpenExports({std::move(file), "exports", false, more_follow}, history_, report_));
    return source->Read(batch_, SIZE_MAX);
  }

  Scratch scratch_;
  ReadReport report_;
  std::shared_ptr<ExportHistory> history_;
  FlowBatch batch_{ExportSchema()};
};

TEST_F(ExportFileTest, CarriesTemplatesFromFileToFile) {
  ASSERT_OK(Read(TemplateMessage()));
  ASSERT_OK(Read(DataMessage(1)));
  EXPECT_THAT(Summaries(batch_), ElementsAre("1>80 1/0"));
}

TEST_F(ExportFileTest, PairsRecordsAcrossFiles) {
  ASSERT_OK(Read(TemplateMessage() + DataMessage(5000), /*more_follow=*/true));
  ASSERT_OK(Read(Netflow9(Set(256, Counts(80, 5000, 2)))));
  EXPECT_THAT(Summaries(batch_), ElementsAre("5000>80 1/2"));
}

TEST_F(ExportFileTest, ReadsSflowDatagramsOneAfterAnother) {
  const std::string datagram = Sflow({FlowSample(SampledHeader(5000, 80, kAck))});
  EXPECT_TRUE(LooksLikeExports(datagram));
  EXPECT_THAT(Read(datagram + datagram + datagram.substr(0, 40)), FailsWith("cut short"));
  EXPECT_THAT(Summaries(batch_), ElementsAre("5000>80 2/0"));
}

TEST_F(ExportFileTest, FindsEachMessageOfALongFileOfMixedVersionsAndFill) {
  const std::string part = Ipfix(Set(2, Template(300)) + Set(300, Counts(1, 80, 1))) +
                           DataMessage(2) + DataMessage(3) + std::string(7, '\0');
  std::string file = TemplateMessage();
  for (int i = 0; i < 3000; ++i) file += part;
  ASSERT_OK(Read(file));
  EXPECT_EQ(batch_.size(), 9000);
  EXPECT_THAT(report_.skipped.counts(), IsEmpty());
}

TEST_F(ExportFileTest, ADamagedFileGivesTheFlowsSoFarAndThePlace) {
  const std::string sound = TemplateMessage() + DataMessage(1);
  EXPECT_THAT(Read(sound + DataMessage(2).substr(0, 30)), FailsWith("byte 102 is cut short"));
  EXPECT_THAT(Read(sound + std::string("\0\7", 2)), FailsWith("byte 102 begins no NetFlow"));
  EXPECT_THAT(Summaries(batch_), ElementsAre("1>80 1/0", "1>80 1/0"));
}

TEST(Exports, InACaptureArePutTogetherFromFragmentsInAnyOrder) {
  const std::string packet =
      IpPacket(7, 9, 2055, 0, Netflow9(Set(0, Template(256)) + Set(256, Counts(1, 80, 1))));
  const auto fragment = [&](int id, size_t offset, size_t size, bool more) {
    const std::string part = packet.substr(20 + offset, size);
    const size_t place = (more ? 0x2000 : 0) | offset / 8;
    return TimedFrame{{},
                      Unhex(fmt::format("4500{:04x}{:04x}{:04x}", 20 + part.size(), id, place)) +
                          packet.substr(8, 12) + part};
  };
  const std::vector frames = {fragment(7, 64, 99, false), fragment(7, 0, 32, true),
                              fragment(8, 0, 32, true), fragment(7, 32, 32, true)};
  const Scratch scratch;
  File file(std::fopen(scratch.Write("exports.pcap", PcapOf(frames)).c_str(), "rb"));
  ReadReport report;
  std::shared_ptr<ExportHistory> history;
  const auto source = OpenExports({.file = std::move(file), .is_capture = true}, history, report);
  EXPECT_THAT(EventsOf(**source), ElementsAre("1>80 1/0"));
  EXPECT_THAT(report.skipped.counts(), ElementsAre(Pair("incomplete_datagram", 1)));
}

TEST(Exports, AreRecognisedByTheirHeader) {
  EXPECT_TRUE(LooksLikeExports(TemplateMessage()));
  EXPECT_TRUE(LooksLikeExports(Ipfix(Set(2, Template(256)))));
  EXPECT_FALSE(LooksLikeExports("src_ip,dest_ip,src_port,dest_port\n"));
  EXPECT_FALSE(LooksLikeExports(""));
}

class CollectorTest : public testing::Test {
 protected:
  void Open(std::string_view checkpoint = {}) {
    collector_ = ExportCollector::Open({.listen = "127.0.0.1:0", .exporters = {"127.0.0.0/31"}},
                                       checkpoint, report_)
                     .value();
  }

  void Send(const std::string& message, uint8_t host = 1) {
    LoopbackSocket(0, host).Send(collector_->port(), message);
  }

  // In small batches, as a busy daemon would.
  std::vector<std::string> Drained() {
    collector_->Drain();
    for (size_t before = SIZE_MAX; before != batch_.size();) {
      before = batch_.size();
      EXPECT_OK(collector_->Poll(batch_, before + 2, {}, kExportTime));
    }
    return Summaries(batch_);
  }

  ReadReport report_;
  std::unique_ptr<ExportCollector> collector_;
  FlowBatch batch_{ExportSchema()};
};

TEST_F(CollectorTest, GivesALoneRecordOnceItHasWaited) {
  Open();
  Send(Netflow9(Set(0, Template(256)) + Set(256, Counts(1, 80, 1))));
  ASSERT_OK(collector_->Poll(batch_, 10, std::chrono::minutes(1), kExportTime));
  EXPECT_EQ(batch_.size(), 0);
  ASSERT_OK(collector_->Poll(batch_, 10, {}, kExportTime + PairingOptions().wait));
  EXPECT_THAT(Summaries(batch_), ElementsAre("1>80 1/0"));
}

TEST_F(CollectorTest, KeepsTemplatesAcrossARestart) {
  Open();
  Send(TemplateMessage());
  EXPECT_THAT(Drained(), IsEmpty());
  Open(collector_->Checkpoint());
  for (int port = 1; port <= 3; ++port) Send(DataMessage(port));
  EXPECT_THAT(Drained(), ElementsAre("1>80 1/0", "2>80 1/0", "3>80 1/0"));
}

TEST_F(CollectorTest, StartsAfreshFromADamagedCheckpoint) {
  Open("\xff\xff");
  EXPECT_THAT(report_.warnings, ElementsAre(HasSubstr("damaged")));
}

TEST_F(CollectorTest, IgnoresExportersOutsideItsNetworks) {
  Open();
  Send(TemplateMessage(), 2);
  Send(DataMessage(1), 2);
  EXPECT_THAT(Drained(), IsEmpty());
  EXPECT_THAT(report_.skipped.counts(), ElementsAre(Pair("exporter_not_allowed", 2)));
}

TEST_F(CollectorTest, CountsWhatTheKernelDrops) {
  // More than the largest buffer that the collector is ever granted.
  constexpr int kSent = 1000;
  Open();
  Send(TemplateMessage());
  for (int port = 1; port <= kSent; ++port) Send(DataMessage(port) + std::string(40'000, '\0'));
  const size_t received = Drained().size();
  EXPECT_THAT(report_.skipped.counts(), ElementsAre(Pair("kernel_drop", kSent - received)));
}

TEST_F(CollectorTest, NamesWhatIsWrongWithItsOptions) {
  for (const char* listen : {"2055", "collector:2055", "::1:2055", "127.0.0.1:70000", "[::1]"}) {
    EXPECT_THAT(CheckCollectorOptions({.listen = listen}), FailsWith("netflow.listen")) << listen;
  }
  EXPECT_THAT(CheckCollectorOptions({"[::1]:2055", {"10.0.0.0/33"}}), FailsWith("10.0.0.0/33"));
  Open();
  EXPECT_THAT(ExportCollector::Open({fmt::format("127.0.0.1:{}", collector_->port())}, "", report_),
              FailsWith("in use"));
}

}  // namespace
}  // namespace driftgate
