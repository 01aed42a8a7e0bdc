#include "tools/synth/office/office.h"

#include <algorithm>

#include <absl/strings/str_split.h>

#include "lib/ingest/inputs.h"
#include "tests/support/testing.h"

namespace driftgate {
namespace {

class OfficeTest : public testing::Test {
 protected:
  OfficeResult Write(const std::string& folder, uint64_t seed, bool clean = false) {
    return WriteSyntheticOffice(scratch_.Path(folder), {seed, 20, 1, clean}).value();
  }

  std::string Text(const std::string& name) {
    return ReadFile(scratch_.Path(name), 1 << 26).value();
  }

  Scratch scratch_;
};

TEST_F(OfficeTest, SameSeedGivesSameBytes) {
  Write("a", 1);
  Write("b", 2);
  EXPECT_NE(Text("a/.truth.tsv"), Text("b/.truth.tsv"));
  Write("b", 1);
  for (const std::string name : {"conn.log", "dns.log", "ssl.log", "http.log", ".truth.tsv"}) {
    EXPECT_TRUE(Text("a/" + name) == Text("b/" + name)) << name;
  }
}

TEST_F(OfficeTest, CleanOfficeLacksOnlyTheAttacks) {
  Write("infected", 3);
  EXPECT_THAT(Write("clean", 3, true).intrusions, IsEmpty());
  std::vector<std::string> rows = absl::StrSplit(Text("infected/conn.log"), '\n');
  EXPECT_GT(std::erase_if(rows, [](const std::string& row) { return row.ends_with("attack"); }), 0);
  const std::vector<std::string> clean_rows = absl::StrSplit(Text("clean/conn.log"), '\n');
  EXPECT_TRUE(rows == clean_rows);
}

TEST_F(OfficeTest, ReadsBackWholeInOrderOfEndingWithEachIntrusion) {
  const OfficeResult office = Write("office", 4);
  const auto inputs = Inputs::Open({scratch_.Path("office")}, {});
  ASSERT_OK(inputs);
  std::vector<FlowRecord> flows;
  FlowBatch batch;
  do {
    batch.Reset((*inputs)->schema());
    ASSERT_OK((*inputs)->Read(batch, 4096));
    for (size_t row = 0; row < batch.size(); ++row) flows.push_back(batch.record(row));
  } while (!batch.blank());
  ASSERT_EQ(flows.size(), office.flows);

  // The start and the duration are each rounded to a microsecond.
  const auto steps_back = [](const FlowRecord& first, const FlowRecord& second) {
    return *second.end + Duration(2) < *first.end;
  };
  EXPECT_TRUE(std::ranges::adjacent_find(flows, steps_back) == flows.end());

  ASSERT_EQ(office.intrusions.size(), 7);
  for (const PlantedIntrusion& intrusion : office.intrusions) {
    const IpAddress host = IpAddress::Parse(intrusion.host).value();
    EXPECT_TRUE(std::ranges::any_of(flows, [&](const FlowRecord& flow) {
      return flow.label == v1::LABEL_ATTACK && (flow.src_ip == host || flow.dest_ip == host) &&
             std::chrono::abs(*flow.start - intrusion.start) <= std::chrono::seconds(1);
    })) << intrusion.kind;
  }
}

TEST_F(OfficeTest, KeepsRealLogs) {
  scratch_.Write("conn.log", "real");
  EXPECT_THAT(WriteSyntheticOffice(scratch_.Path(""), {}), FailsWith("name a new folder"));
  EXPECT_EQ(Text("conn.log"), "real");
}

TEST_F(OfficeTest, RefusesTooFewHosts) {
  EXPECT_THAT(WriteSyntheticOffice(scratch_.Path("a"), {.hosts = 19}), FailsWith("20 to"));
}

}  // namespace
}  // namespace driftgate
