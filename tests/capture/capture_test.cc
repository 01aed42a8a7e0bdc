#include <absl/strings/escaping.h>

#include "lib/capture/capture_file.h"
#include "lib/capture/capture_source.h"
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
  EXPECT_THAT(ReadCapture(TestData("samples/pcap/nflog.pcap"), batch), FailsWith("NFLOG"));
}

TEST(Capture, MixedLinkTypesGiveTheFlowsSoFarAndTheCause) {
  const auto block = [](std::string_view type, const std::string& body) {
    return fmt::format("{0}{1:08x}{2}{1:08x}", type, 12 + body.size() / 2, body);
  };
  const std::string udp = "4500001c00000000401100000a0000010a0000020035003600080000";
  const std::string pcapng = block("0a0d0d0a", "1a2b3c4d00010000ffffffffffffffff") +
                             block("00000001", "00e400000000ffff") +  // Raw IPv4
                             block("00000006", std::string(24, '0') + "0000001c0000001c" + udp) +
                             block("00000001", "000100000000ffff");  // Ethernet
  const Scratch scratch;
  FlowBatch batch;
  EXPECT_THAT(ReadCapture(scratch.Write("mixed.pcapng", absl::HexStringToBytes(pcapng)), batch),
              FailsWith("must agree in link type"));
  EXPECT_EQ(batch.size(), 1);
}

}  // namespace
}  // namespace driftgate
